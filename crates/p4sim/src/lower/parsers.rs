//! Parser states, value sets and key sets.

use std::collections::HashMap;

use super::{Lowerer, Place, Scalar, Symbol, Type};
use crate::error::{Checked, Pos};
use crate::ir::{Case, LIMB, Next, Pattern, State, Stmt, ValueSet, limb_widths, ones};
use crate::syntax::ast::{self, Keyset, Keysets, Name};

impl Lowerer<'_> {
    pub(super) fn states(&mut self, declared: &[ast::State], pos: Pos) -> Checked<()> {
        // Tofino's compiler turns `reject` into `accept`: the frame goes on, with no error.
        let reject = if self.is_tofino() {
            Next::Accept
        } else {
            Next::Reject
        };
        let mut names = HashMap::from([("accept", Next::Accept), ("reject", reject)]);
        for (at, state) in declared.iter().enumerate() {
            if names.insert(&state.name, Next::State(at)).is_some() {
                return state
                    .pos
                    .fail(format!("the state `{}` is declared twice", state.name));
            }
        }
        let Some(&Next::State(start)) = names.get("start") else {
            return pos.fail("this parser has no `start` state");
        };
        let states = declared
            .iter()
            .map(|state| self.scoped(|this| this.state(state, &names)));
        let states = states.collect::<Checked<_>>()?;
        self.emit(Stmt::Parse { states, start });
        Ok(())
    }

    fn state(&mut self, state: &ast::State, names: &HashMap<&str, Next>) -> Checked<State> {
        let (body, keys) = self.capture(|this| {
            state
                .body
                .iter()
                .try_for_each(|stmt| this.statement(stmt))?;
            let keys = this.operands(&state.keys)?.into_iter().zip(&state.keys);
            keys.map(|(key, expr)| key.scalar(expr.pos))
                .collect::<Checked<Vec<_>>>()
        })?;
        let mut cases = Vec::new();
        for (sets, next) in &state.cases {
            let next = names
                .get(&**next)
                .ok_or_else(|| sets.pos.flaw(format!("there is no state `{next}`")))?;
            cases.push((self.case(sets, &keys)?, *next));
        }
        let keys = keys.into_iter().flat_map(Scalar::exprs).collect();
        let extracted = |stmt: &Stmt| match stmt {
            Stmt::Read { bytes, consume, .. } if *consume => *bytes,
            _ => 0,
        };
        Ok(State {
            name: self.qualified(&state.name),
            bytes: body.iter().map(extracted).sum(),
            body,
            keys,
            cases,
        })
    }

    fn case(&mut self, sets: &Keysets, keys: &[Scalar]) -> Checked<Case> {
        if let [Keyset::Value(only)] = &sets.sets[..]
            && let Some(Symbol::ValueSet(set)) = self.named(only)
        {
            if !self.objects.value_sets[set]
                .widths
                .iter()
                .copied()
                .eq(keys.iter().map(Scalar::width))
            {
                return sets
                    .pos
                    .fail("the value set does not have the widths of the `select`");
            }
            return Ok(Case::ValueSet(set));
        }
        Ok(Case::Patterns(self.patterns(sets, keys)?.concat()))
    }

    /// For each key, a pattern for each of its slots.
    pub(super) fn patterns(
        &mut self,
        sets: &Keysets,
        keys: &[Scalar],
    ) -> Checked<Vec<Vec<Pattern>>> {
        match &sets.sets[..] {
            [Keyset::Any] => keys
                .iter()
                .map(|key| self.pattern(&Keyset::Any, key))
                .collect(),
            all if all.len() == keys.len() => all
                .iter()
                .zip(keys)
                .map(|(set, key)| self.pattern(set, key))
                .collect(),
            all => sets.pos.fail(format!(
                "expected {} values to match, found {}",
                keys.len(),
                all.len()
            )),
        }
    }

    fn pattern(&mut self, set: &Keyset, key: &Scalar) -> Checked<Vec<Pattern>> {
        let ty = key.ty.underlying();
        let (values, masks): (Vec<_>, Vec<_>) = match set {
            Keyset::Any => return Ok(vec![Pattern::ANY; key.limbs.len()]),
            Keyset::Value(value) => (
                self.constant_as(value, ty)?,
                limb_widths(key.width()).map(ones).collect(),
            ),
            Keyset::Mask(value, mask) => {
                (self.constant_as(value, ty)?, self.constant_as(mask, ty)?)
            }
            Keyset::Range(low, high) => {
                if !matches!(
                    ty,
                    Type::Bits {
                        width: ..=LIMB,
                        signed: false
                    }
                ) {
                    return low.pos.unsupported(format_args!("a range of `{ty}`"));
                }
                return Ok(vec![Pattern::Range {
                    low: self.constant_as(low, ty)?[0],
                    high: self.constant_as(high, ty)?[0],
                }]);
            }
        };
        Ok(values
            .into_iter()
            .zip(masks)
            .map(|(value, mask)| Pattern::masked(value, mask))
            .collect())
    }

    pub(super) fn value_set(
        &mut self,
        name: &Name,
        ty: &ast::TypeRef,
        size: &ast::Expr,
    ) -> Checked<usize> {
        let member = self.resolve(ty)?;
        if !member.is_plain() {
            return ty.pos.fail(format!("a value set cannot hold `{member}`"));
        }
        let widths = Place::new(member, 0)
            .leaves()
            .into_iter()
            .map(|(_, width)| width)
            .collect();
        let set = ValueSet {
            name: self.qualified(name),
            size: self.count(size)? as usize,
            widths,
        };
        self.objects.value_sets.push(set);
        Ok(self.objects.value_sets.len() - 1)
    }
}
