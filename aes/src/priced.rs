//! The graphs that the patterns read their norms from. The same functions emit the graphs that run,
//! so a cipher's price cannot drift from its code.

use orpheus_ir::Id;
use orpheus_ir::graph::Graph;

use crate::keystream::{kreyvium, transistor};
use crate::rijndael::{Method, bytes, linear_layer, schedule};

/// Its inputs are its first nodes.
///
/// | Name | Inputs | Outputs |
/// |---|---|---|
/// | `aes_linear_layer` | The state, then the round key | The state |
/// | `aes_128_key_schedule`, and for 192 and 256 | The key | The round keys |
/// | `kreyvium` | The key, then the cells | 64 bits, after 64 steps |
/// | `transistor` | The two registers, then the cells | The bits of one round's digits |
pub fn priced_graph(name: &str) -> Option<Graph> {
    let mut graph = Graph::default();
    let mut inputs = |count: usize| Vec::from_iter((0..count).map(|_| graph.input()));
    let outputs: Vec<Id> = match name {
        "aes_linear_layer" => {
            let (state, key) = (bytes(&inputs(128)), bytes(&inputs(128)));
            linear_layer(&mut graph, &state, &key, false).concat()
        }
        "kreyvium" => {
            let (key, cells) = (inputs(128), inputs(288));
            let mut state = kreyvium::State {
                key,
                cells,
                steps: 0,
            };
            state.advance(&mut graph, &[false; 128]);
            state.open(&mut graph, &[0; 8])
        }
        "transistor" => {
            let (loaded, mut cells) = (inputs(transistor::SENT), inputs(16));
            let digits = transistor::Registers::default().round(&mut graph, &loaded, &mut cells);
            digits
                .map(|digit| transistor::open_digit(&mut graph, digit, 0))
                .concat()
        }
        _ => {
            let is_named = |length: &usize| name == format!("aes_{}_key_schedule", 8 * length);
            let key = bytes(&inputs(8 * schedule::KEY_BYTES.into_iter().find(is_named)?));
            schedule::expand_encrypted(&mut graph, Method::CircuitBootstrapping, &key).concat()
        }
    };
    outputs.into_iter().for_each(|id| graph.output(id));
    Some(graph)
}
