//! Runs a round function on symbols, and writes what it computes as P4 expressions.

use std::cell::RefCell;

use planecrypt_primitives::Word;

/// Every value that a function has computed so far.
#[derive(Default)]
pub(super) struct Trace {
    nodes: RefCell<Vec<Node>>,
}

#[derive(Clone)]
enum Node {
    Leaf(String),
    Binary(usize, &'static str, usize),
    Not(usize),
    RotateLeft(usize, u32),
    ShiftRight(usize, u32),
}

/// A 32-bit value in a [`Trace`].
#[derive(Clone, Copy)]
pub(super) struct Symbol<'a> {
    trace: &'a Trace,
    node: usize,
}

impl Trace {
    /// The value of a P4 variable.
    pub fn input(&self, name: impl Into<String>) -> Symbol<'_> {
        self.push(Node::Leaf(name.into()))
    }

    /// Whether any operation has read `symbol`.
    pub fn reads(&self, symbol: Symbol<'_>) -> bool {
        uses(&self.nodes.borrow(), symbol.node) > 0
    }

    /// The statements that give each variable its value. Values are computed first; then the
    /// variables are assigned in the order given, so list one before any that it is moved from.
    pub fn assign(&self, results: &[(&str, Symbol<'_>)]) -> Vec<String> {
        let mut nodes = self.nodes.borrow().clone();
        let mut lines = Vec::new();
        for node in 0..nodes.len() {
            let is_result = results.iter().any(|(_, symbol)| symbol.node == node);
            if !matches!(nodes[node], Node::Leaf(_)) && (is_result || uses(&nodes, node) > 1) {
                let name = format!("t{}", lines.len());
                lines.push(format!("bit<32> {name} = {};", text(&nodes, node)));
                nodes[node] = Node::Leaf(name);
            }
        }
        let assignment = |(name, symbol): &(&str, Symbol<'_>)| {
            format!("{name} = {};", text(&nodes, symbol.node))
        };
        lines.extend(results.iter().map(assignment));
        lines
    }

    fn push(&self, node: Node) -> Symbol<'_> {
        let mut nodes = self.nodes.borrow_mut();
        nodes.push(node);
        Symbol {
            trace: self,
            node: nodes.len() - 1,
        }
    }
}

fn uses(nodes: &[Node], node: usize) -> usize {
    let count = |user: &Node| match *user {
        Node::Leaf(_) => 0,
        Node::Binary(a, _, b) => usize::from(a == node) + usize::from(b == node),
        Node::Not(a) | Node::RotateLeft(a, _) | Node::ShiftRight(a, _) => usize::from(a == node),
    };
    nodes.iter().map(count).sum()
}

fn text(nodes: &[Node], node: usize) -> String {
    // Every binary operator here is associative, so a chain of one needs no brackets.
    let operand = |node: usize, within: &str| match nodes[node] {
        Node::Binary(_, operator, _) if operator == within => text(nodes, node),
        Node::Leaf(_) | Node::RotateLeft(..) => text(nodes, node),
        _ => format!("({})", text(nodes, node)),
    };
    match nodes[node] {
        Node::Leaf(ref name) => name.clone(),
        Node::Binary(a, operator, b) => {
            format!(
                "{} {operator} {}",
                operand(a, operator),
                operand(b, operator)
            )
        }
        Node::Not(a) => format!("~{}", operand(a, "")),
        Node::ShiftRight(a, bits) => format!("{} >> {bits}", operand(a, "")),
        Node::RotateLeft(a, bits) => {
            let (word, right) = (operand(a, ""), 32 - bits);
            format!("({word}[{}:0] ++ {word}[31:{right}])", right - 1)
        }
    }
}

impl Symbol<'_> {
    fn binary(self, operator: &'static str, other: Self) -> Self {
        (self.trace).push(Node::Binary(self.node, operator, other.node))
    }
}

impl Word for Symbol<'_> {
    fn constant(self, value: u64) -> Self {
        self.trace.input(format!("32w{:#010x}", value as u32))
    }

    fn add(self, other: Self) -> Self {
        self.binary("+", other)
    }

    fn xor(self, other: Self) -> Self {
        self.binary("^", other)
    }

    fn and(self, other: Self) -> Self {
        self.binary("&", other)
    }

    fn not(self) -> Self {
        self.trace.push(Node::Not(self.node))
    }

    fn rotl(self, bits: u32) -> Self {
        self.trace.push(Node::RotateLeft(self.node, bits))
    }

    fn shr(self, bits: u32) -> Self {
        self.trace.push(Node::ShiftRight(self.node, bits))
    }
}
