//! Instances of parsers and controls.

use std::rc::Rc;

use super::{Callable, Context, Lowerer, Place, Scope, Symbol};
use crate::error::Checked;
use crate::syntax::ast::{self, Body, Name};

/// The packages that a program's `main` can be made of.
const PACKAGES: [&str; 3] = ["Pipeline", "Switch", "V1Switch"];

impl Lowerer<'_> {
    pub(super) fn instance(
        &mut self,
        name: &Name,
        instance: &Rc<ast::Instance>,
    ) -> Checked<Symbol> {
        let kind = instance.ty.name().unwrap_or_default();
        match self.find(kind).cloned() {
            Some(Symbol::Block(_)) if self.scopes.is_empty() => {
                Ok(Symbol::Deferred(instance.clone()))
            }
            Some(Symbol::Block(block)) => Ok(Symbol::Instance(self.instantiate(
                &block,
                self.qualified(name),
                &instance.args,
                &[],
            )?)),
            None if self.scopes.is_empty() && PACKAGES.contains(&kind) => {
                Ok(Symbol::Deferred(instance.clone()))
            }
            _ => Ok(Symbol::Extern(self.construct(name, instance)?)),
        }
    }

    /// Checks a parser or a control as the instance `name`, with its parameters in `places`.
    pub(super) fn instantiate(
        &mut self,
        block: &ast::Block,
        name: String,
        args: &[ast::Expr],
        places: &[Option<Place>],
    ) -> Checked<Rc<Callable>> {
        if args.len() != block.constructor.len() {
            let count = block.constructor.len();
            return block.pos.fail(format!(
                "`{}` is built with {count} arguments, not {}",
                block.name,
                args.len()
            ));
        }
        let mut bound = Scope::new();
        for (param, arg) in block.constructor.iter().zip(args) {
            let symbol = match self.named(arg) {
                Some(object @ Symbol::Extern(_)) => object,
                _ => Symbol::Value(self.constant(&param.ty, arg)?),
            };
            bound.insert(param.name.clone(), symbol);
        }
        let scopes = std::mem::replace(&mut self.scopes, vec![bound]);
        let path = std::mem::replace(&mut self.path, format!("{name}."));
        let kind = if matches!(block.body, Body::States(_)) {
            Context::Parser
        } else {
            Context::Control
        };
        let instance = self.nested(block.pos, |this| {
            this.callable(name, kind, &block.params, places, block.pos, |this| {
                block
                    .locals
                    .iter()
                    .try_for_each(|local| this.declare(local))?;
                match &block.body {
                    Body::States(states) => this.states(states, block.pos),
                    Body::Apply(body) => this.statement(body),
                }
            })
        })?;
        (self.scopes, self.path) = (scopes, path);
        Ok(instance)
    }
}
