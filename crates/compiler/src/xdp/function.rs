//! Runs a round function on symbols, and writes each thing that it does as a line of C.

use std::cell::RefCell;
use std::collections::BTreeSet;

use planecrypt_primitives::Word;

/// What the functions' text needs before it.
pub(super) const PRELUDE: &str = "\
INLINE u32 rotr32(u32 word, int bits) { return word >> bits | word << (32 - bits); }
INLINE u64 rotr64(u64 word, int bits) { return word >> bits | word << (64 - bits); }
// Stops the compiler from multiplying an expression out.
INLINE u64 keep(u64 word) { asm(\"\" : \"+r\"(word)); return word; }
INLINE u64 twice(u32 word) { return keep((u64)word << 32) | word; }

";

#[derive(Clone, Debug)]
enum Node {
    Input(String),
    Constant(u64),
    Binary(usize, &'static str, usize),
    Not(usize),
    ShiftRight(usize, u32),
    /// The XOR of several rotations of one word to the right. BPF cannot rotate, and they take
    /// fewer shifts together than apart.
    Rotations(usize, BTreeSet<u32>),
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
        for node in self.needed_for(state) {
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

    fn needed_for(&self, results: &[Symbol<'_>]) -> BTreeSet<usize> {
        let mut needed: BTreeSet<_> = results.iter().map(|word| word.node).collect();
        for (index, node) in self.nodes.borrow().iter().enumerate().rev() {
            match *node {
                _ if !needed.contains(&index) => {}
                Node::Input(_) | Node::Constant(_) => {}
                Node::Binary(a, _, b) => needed.extend([a, b]),
                Node::Not(a) | Node::ShiftRight(a, _) | Node::Rotations(a, _) => needed.extend([a]),
            }
        }
        needed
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
            Node::Rotations(a, ref counts) => self.rotations(&self.name(a), counts),
        })
    }

    fn rotations(&self, word: &str, counts: &BTreeSet<u32>) -> String {
        match (counts.first(), self.bits) {
            (Some(&count), bits) if counts.len() == 1 && count > 0 => {
                format!("rotr{bits}({word}, {count})")
            }
            // With the word in both halves of a register, each rotation is one shift.
            (_, 32) => shifts(&format!("twice({word})"), ">>", counts),
            (_, bits) => {
                let wrapped = counts.range(1..).map(|count| bits - count).collect();
                format!(
                    "{} ^ {}",
                    shifts(word, ">>", counts),
                    shifts(word, "<<", &wrapped)
                )
            }
        }
    }
}

/// The XOR of `word` shifted by each of `counts`, nested as in Horner's rule.
fn shifts(word: &str, operator: &str, counts: &BTreeSet<u32>) -> String {
    let mut counts = counts.iter().rev();
    let Some(mut last) = counts.next() else {
        return "0".into();
    };
    let mut text = word.to_owned();
    for count in counts {
        text = format!("keep({text} {operator} {} ^ {word})", last - count);
        last = count;
    }
    format!("{text} {operator} {last}")
}

impl Symbol<'_> {
    fn binary(self, operator: &'static str, other: Self) -> Self {
        self.function
            .push(Node::Binary(self.node, operator, other.node))
    }

    /// The value as rotations of `word`, if it is that.
    fn as_rotations_of(self, word: usize) -> Option<BTreeSet<u32>> {
        match &self.function.nodes.borrow()[self.node] {
            _ if self.node == word => Some([0].into()),
            Node::Rotations(of, counts) if *of == word => Some(counts.clone()),
            _ => None,
        }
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
        let node = self.function.nodes.borrow()[other.node].clone();
        if let Node::Rotations(word, theirs) = node
            && let Some(ours) = self.as_rotations_of(word)
        {
            return self.function.push(Node::Rotations(word, &ours ^ &theirs));
        }
        self.binary("^", other)
    }

    fn and(self, other: Self) -> Self {
        self.binary("&", other)
    }

    fn not(self) -> Self {
        self.function.push(Node::Not(self.node))
    }

    fn rotl(self, bits: u32) -> Self {
        self.function.push(Node::Rotations(
            self.node,
            [self.function.bits - bits].into(),
        ))
    }

    fn shr(self, bits: u32) -> Self {
        self.function.push(Node::ShiftRight(self.node, bits))
    }
}
