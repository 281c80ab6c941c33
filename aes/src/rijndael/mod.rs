//! AES as a graph. A bit sits at 1/2, where XOR is a sum, so only the S-box costs bootstraps.

pub mod cbs;
mod field;
pub mod hippogryph;
pub mod schedule;

use std::array::from_fn;

use orpheus_ir::Id;
use orpheus_ir::graph::Graph;

/// The least significant bit comes first.
pub type Byte = [Id; 8];

/// The first row of MixColumns; each next row is rotated by one.
const MIX: [u8; 4] = [2, 3, 1, 1];

/// A mapping of the S-box.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    CircuitBootstrapping,
    Hippogryph,
}

impl Method {
    pub fn sbox(self, graph: &mut Graph, byte: Byte) -> Byte {
        match self {
            Self::CircuitBootstrapping => {
                let selectors = cbs::selectors(graph, byte);
                cbs::look_up(graph, selectors, 0)
            }
            Self::Hippogryph => hippogryph::sbox(graph, byte),
        }
    }
}

pub fn bytes(bits: &[Id]) -> Vec<Byte> {
    bits.as_chunks().0.to_vec()
}

pub fn xor(graph: &mut Graph, bytes: impl IntoIterator<Item = Byte>, public: u8) -> Byte {
    let bytes = Vec::from_iter(bytes);
    from_fn(|bit| graph.xor(bytes.iter().map(|byte| byte[bit]), public >> bit & 1 == 1))
}

/// Where ShiftRows takes byte `index` of the state from.
pub fn shifted(index: usize) -> usize {
    (index + 4 * (index % 4)) % 16
}

/// ShiftRows, MixColumns (but in the last round) and AddRoundKey, on 16 bytes for each block.
///
/// A product in GF(2^8) goes by its matrix over GF(2), so that no ciphertext enters a sum twice.
pub fn linear_layer(graph: &mut Graph, state: &[Byte], key: &[Byte], is_last: bool) -> Vec<Byte> {
    let factors = if is_last { &[1][..] } else { &MIX };
    let byte = |index: usize| {
        let (block, place) = (&state[index / 16 * 16..][..16], index % 16);
        from_fn(|bit| {
            let product = |(row, &factor): (usize, &u8)| {
                let other = block[shifted(place / 4 * 4 + (place + row) % 4)];
                let own = (0..8).filter(move |j| field::multiply(factor, 1 << j) >> bit & 1 == 1);
                own.map(move |j| other[j])
            };
            let terms = factors.iter().enumerate().flat_map(product);
            graph.xor(terms.chain([key[place][bit]]), false)
        })
    };
    (0..state.len()).map(byte).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(method: Method) -> String {
        let mut graph = Graph::default();
        let byte = from_fn(|_| graph.input());
        method
            .sbox(&mut graph, byte)
            .into_iter()
            .for_each(|bit| graph.output(bit));
        assert!(graph.is_well_formed());
        graph.to_string()
    }

    #[test]
    fn an_sbox_takes_the_steps_that_its_paper_counts() {
        let counts = |text: String, words: &[&str]| {
            Vec::from_iter(
                words
                    .iter()
                    .map(|word| text.matches(&format!("= {word} ")).count()),
            )
        };
        let steps = [
            "circuit_bootstrap",
            "vertical_packing",
            "lookup",
            "blind_rotate",
            "pack",
        ];
        assert_eq!(
            counts(text(Method::CircuitBootstrapping), &steps),
            [8, 8, 0, 0, 0]
        );
        assert_eq!(
            counts(text(Method::Hippogryph), &steps),
            [0, 0, 8 + 2, 1 + 2, 2]
        );
    }
}
