//! The in-band channel, over wires that lose, repeat, delay and change frames.

mod cache;
mod copies;
mod guards;
mod requests;

use std::io;

use planecrypt_compiler::{Function, Program, Spec, Target, generate};
use planecrypt_engine::Secret;
use planecrypt_p4sim::{Undefined, Value};
use planecrypt_switch::in_band::{Client, Keys, Simulated, Transport};

fn keys(seed: u8) -> Keys {
    Keys::new(&Secret::new(&[seed; 32]))
}

fn program(target: Target) -> Program {
    generate(&Spec::new(Function::InBand, target)).unwrap()
}

fn start(program: &Program, keys: &Keys) -> Simulated {
    let mut switch = Simulated::start(program, keys).unwrap();
    switch.simulation.switch.set_undefined(Undefined::Junk);
    switch
}

/// The frames that come out, and the reasons for those that do not.
fn inject(switch: &mut Simulated, port: u16, frame: &[u8]) -> (Vec<Vec<u8>>, String) {
    let (outcome, reasons) = switch.simulation.send(port, frame, false).unwrap();
    (
        outcome
            .frames
            .into_iter()
            .map(|frame| frame.bytes)
            .collect(),
        reasons.concat(),
    )
}

/// Records every frame, and loses as many requests and replies as it is told to.
struct Wire {
    switch: Simulated,
    requests: Vec<Vec<u8>>,
    replies: Vec<Vec<u8>>,
    lost_requests: usize,
    lost_replies: usize,
}

impl Transport for Wire {
    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        self.requests.push(frame.to_vec());
        match self.lost_requests.checked_sub(1) {
            Some(fewer) => self.lost_requests = fewer,
            None => self.switch.send(frame)?,
        }
        Ok(())
    }

    fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(frame) = self.switch.receive()? {
            self.replies.push(frame.clone());
            match self.lost_replies.checked_sub(1) {
                Some(fewer) => self.lost_replies = fewer,
                None => return Ok(Some(frame)),
            }
        }
        Ok(None)
    }
}

fn connect(switch: Simulated) -> Client<Wire> {
    let wire = Wire {
        switch,
        requests: Vec::new(),
        replies: Vec::new(),
        lost_requests: 0,
        lost_replies: 0,
    };
    Client::new(wire, &keys(1)).unwrap()
}

fn clients() -> impl Iterator<Item = Client<Wire>> {
    Target::ALL
        .iter()
        .map(|&target| connect(start(&program(target), &keys(1))))
}

fn commits(client: &Client<Wire>) -> Vec<Value> {
    client
        .transport
        .switch
        .simulation
        .switch
        .read_register("commits", 0, 0)
        .unwrap()
}
