//! A graph as text, a line for each node and each output. `docs/mapping.md` explains the lines.

use std::fmt::{Display, Formatter, Result};

use crate::Id;
use crate::graph::{Digit, Graph, Node, Table};

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        for (id, node) in self.nodes.iter().enumerate() {
            write!(out, "%{id} = {}", self.operation(node))?;
            match node.bootstrap() {
                0 => writeln!(out)?,
                other => writeln!(out, " by bootstrap {other}")?,
            }
        }
        for (output, (id, digit)) in self.outputs.iter().enumerate() {
            match self.tails.of(output) {
                _ if output >= self.replied() => writeln!(out, "update {digit} = %{id}")?,
                0 => writeln!(out, "output {digit} = %{id}")?,
                tail => writeln!(out, "output {digit} = %{id} less {tail} before")?,
            }
        }
        Ok(())
    }
}

impl Graph {
    fn operation(&self, node: &Node) -> String {
        match node {
            Node::Input(place) => format!("input {}", self.inputs[*place as usize]),
            Node::Transciphered(place) => format!("transciphered {place}"),
            Node::Stored(place) => format!("state {place}"),
            Node::PublicPacking {
                selectors,
                element,
                shift,
                ..
            } => {
                format!(
                    "vertical_packing {} public {element}[{shift}]",
                    ids(selectors)
                )
            }
            Node::Sum { terms, constant } => sum(terms, *constant),
            Node::Lookup { input, table, .. } => {
                format!("lookup %{input} {}", self.tables[*table as usize])
            }
            Node::BlindRotate {
                input,
                windows,
                height,
                ..
            } => {
                format!("blind_rotate %{input} [{windows} × {}]", fraction(*height))
            }
            Node::SampleExtract { rotation, edge } => format!("sample_extract %{rotation} {edge}"),
            Node::Pack { entries } => format!("pack {}", ids(entries)),
            Node::PackedLookup { input, pack, .. } => format!("lookup %{input} %{pack}"),
            Node::CircuitBootstrap { input } => format!("circuit_bootstrap %{input}"),
            Node::CMux {
                selector,
                zero,
                one,
            } => format!("cmux {}", ids(&[*selector, *zero, *one])),
            Node::VerticalPacking { selectors, bits } => {
                let table = self.bit_tables[*bits as usize].iter();
                let table: String = table.map(|&bit| if bit { '1' } else { '0' }).collect();
                format!("vertical_packing {} [{table}]", ids(selectors))
            }
            Node::Fraction { selector, bits } => format!("fraction %{selector}/{}", 1u64 << bits),
            Node::Rough { input, slack } => {
                format!("%{input} ± {:.3}", *slack as f64 / 64f64.exp2())
            }
        }
    }
}

impl Display for Digit {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let (low, end) = (self.shift, self.shift + self.bits);
        write!(out, "{}[{low}:{end}]/{}", self.element, self.period)
    }
}

/// Both halves of the torus.
impl Display for Table {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let opposite = |value: &u64| (self.period + self.pair - value) % self.period;
        let first = joined(&self.values, " ");
        let second = joined(self.values.iter().map(opposite), " ");
        write!(out, "[{first} | {second}]/{}", self.period)
    }
}

fn joined(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

fn ids(all: &[Id]) -> String {
    joined(all.iter().map(|id| format!("%{id}")), " ")
}

fn sum(terms: &[(Id, i64)], constant: u64) -> String {
    let term = |&(id, weight): &(Id, i64)| match weight {
        1 => format!("%{id}"),
        -1 => format!("-%{id}"),
        _ => format!("{weight}*%{id}"),
    };
    let constant = (constant != 0 || terms.is_empty()).then(|| fraction(constant));
    joined(terms.iter().map(term).chain(constant), " + ").replace("+ -", "- ")
}

/// The first convergent of a word's continued fraction that rounds down to it.
fn fraction(word: u64) -> String {
    let (mut rest, mut last, mut before) = ((u128::from(word), 1u128 << 64), (1, 0), (0, 1));
    loop {
        let quotient = rest.0 / rest.1;
        rest = (rest.1, rest.0 % rest.1);
        (last, before) = (
            (quotient * last.0 + before.0, quotient * last.1 + before.1),
            last,
        );
        if word == 0 {
            return "0".into();
        }
        if rest.1 == 0 || (last.0 << 64) / last.1 == u128::from(word) {
            return format!("{}/{}", last.0, last.1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::torus;

    #[test]
    fn a_constant_prints_as_the_fraction_that_it_was_rounded_from() {
        for denominator in [2, 17, 34, 256, 65_537, 1_000_003] {
            for numerator in [1, denominator as i64 - 1] {
                let text = fraction(torus(numerator, denominator));
                assert_eq!(text, format!("{numerator}/{denominator}"));
            }
        }
        assert_eq!(fraction(0), "0");
    }

    #[test]
    fn every_kind_of_node_has_its_line() {
        let mut graph = Graph::default();
        let [x, y] = [(); 2].map(|()| graph.input());
        let sum = graph.sum([(x, -1), (y, -2)], torus(1, 3));
        let square = Table::of_odd_modulus(3, 3, |m| m * m);
        let looked_up = graph.lookup(1, sum, square.clone());
        let shared = graph.multi_value(0, sum, &[square])[0];
        graph.packed_lookup(0, x, vec![looked_up, shared]);
        let selector = graph.circuit_bootstrap(y);
        let one = graph.vertical_packing(&[selector], vec![true, false]);
        let chosen = graph.push(
            Node::CMux {
                selector,
                zero: x,
                one,
            },
            0,
        );
        graph.output(chosen);
        let input = graph.push(Node::Fraction { selector, bits: 3 }, 0);
        let slack = torus(1, 8);
        let rough = graph.push(Node::Rough { input, slack }, 0);
        graph.output(rough);
        graph.tails.0 = vec![0, 1];
        let expected = "\
            %0 = input 0[0:1]/2\n\
            %1 = input 1[0:1]/2\n\
            %2 = -%0 - 2*%1 + 1/3\n\
            %3 = lookup %2 [0 2 1 | 0 1 2]/3 by bootstrap 1\n\
            %4 = blind_rotate %2 [3 × 1/6]\n\
            %5 = sample_extract %4 0\n\
            %6 = sample_extract %4 1\n\
            %7 = sample_extract %4 2\n\
            %8 = -%5 - %6 - %7 + 1/2\n\
            %9 = pack %3 %8\n\
            %10 = lookup %0 %9\n\
            %11 = circuit_bootstrap %1\n\
            %12 = vertical_packing %11 [10]\n\
            %13 = cmux %11 %0 %12\n\
            %14 = fraction %11/8\n\
            %15 = %14 ± 0.125\n\
            output 0[0:1]/2 = %13\n\
            output 1[0:1]/2 = %15 less 1 before\n";
        assert_eq!(graph.to_string(), expected);
    }
}
