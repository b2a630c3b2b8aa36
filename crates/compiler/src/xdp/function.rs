//! Runs a round function on symbols, and writes each thing that it does as a line of C.

use std::cell::RefCell;

use planecrypt_primitives::Word;

#[derive(Clone, Debug)]
enum Node {
    Input(String),
    Constant(u64),
    Binary(usize, &'static str, usize),
    Not(usize),
    RotateLeft(usize, u32),
    ShiftRight(usize, u32),
}

/// A function on words of one width, while it is being traced.
pub(super) struct Function {
    bits: u32,
    nodes: RefCell<Vec<Node>>,
}

/// A value in a [`Function`].
#[derive(Clone, Copy)]
pub(super) struct Symbol<'a> {
    function: &'a Function,
    node: usize,
}

impl Function {
    pub fn new(bits: u32) -> Self {
        Self {
            bits,
            nodes: RefCell::default(),
        }
    }

    /// The value of a C expression. It is read where it is used, which spares BPF's ten registers.
    pub fn input(&self, expression: impl Into<String>) -> Symbol<'_> {
        self.push(Node::Input(expression.into()))
    }

    /// The elements of a C array.
    pub fn array<const N: usize>(&self, name: &str) -> [Symbol<'_>; N] {
        std::array::from_fn(|index| self.input(format!("{name}[{index}]")))
    }

    /// The function's text. It ends by storing `state` in the C array of that name.
    pub fn finish(&self, signature: &str, state: &[Symbol<'_>]) -> String {
        let mut text = format!("INLINE void {signature}\n{{\n");
        for node in 0..self.nodes.borrow().len() {
            if let Some(expression) = self.expression(node) {
                text += &format!("\tconst u{} t{node} = {expression};\n", self.bits);
            }
        }
        // A result may be one of the inputs, so all are read before any is stored.
        for (index, word) in state.iter().enumerate() {
            text += &format!(
                "\tconst u{} s{index} = {};\n",
                self.bits,
                self.name(word.node)
            );
        }
        for index in 0..state.len() {
            text += &format!("\tstate[{index}] = s{index};\n");
        }
        text + "}\n\n"
    }

    fn push(&self, node: Node) -> Symbol<'_> {
        let mut nodes = self.nodes.borrow_mut();
        nodes.push(node);
        Symbol {
            function: self,
            node: nodes.len() - 1,
        }
    }

    fn name(&self, node: usize) -> String {
        match &self.nodes.borrow()[node] {
            Node::Input(expression) => expression.clone(),
            Node::Constant(value) => format!("(u{}){value:#x}", self.bits),
            _ => format!("t{node}"),
        }
    }

    fn expression(&self, node: usize) -> Option<String> {
        Some(match self.nodes.borrow()[node] {
            Node::Input(_) | Node::Constant(_) => return None,
            Node::Binary(a, operator, b) => format!("{} {operator} {}", self.name(a), self.name(b)),
            Node::Not(a) => format!("~{}", self.name(a)),
            Node::ShiftRight(a, bits) => format!("{} >> {bits}", self.name(a)),
            Node::RotateLeft(a, bits) if self.bits == 32 && self.rotations_of(a) > 1 => {
                format!("twice({}) >> {}", self.name(a), 32 - bits)
            }
            Node::RotateLeft(a, bits) => format!("rotl{}({}, {bits})", self.bits, self.name(a)),
        })
    }

    /// BPF cannot rotate. With a word in both halves of a register, each rotation is one shift.
    fn rotations_of(&self, word: usize) -> usize {
        let nodes = self.nodes.borrow();
        let rotates_it = |node: &&Node| matches!(node, Node::RotateLeft(a, _) if *a == word);
        nodes.iter().filter(rotates_it).count()
    }
}

impl Symbol<'_> {
    fn binary(self, operator: &'static str, other: Self) -> Self {
        self.function
            .push(Node::Binary(self.node, operator, other.node))
    }
}

impl Word for Symbol<'_> {
    fn constant(self, value: u64) -> Self {
        self.function.push(Node::Constant(value))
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
        self.function.push(Node::Not(self.node))
    }

    fn rotl(self, bits: u32) -> Self {
        self.function.push(Node::RotateLeft(self.node, bits))
    }

    fn shr(self, bits: u32) -> Self {
        self.function.push(Node::ShiftRight(self.node, bits))
    }
}
