//! Putting a link's programs on its two interfaces, and looking after them there.

use super::{FUNCTION, Programs, Side};
use crate::attachment::{Old, look_up, put};
use crate::checkup::{self, Loss};
use crate::error::{Doing, Error};
use crate::function::unpadded;
use crate::layout::Settings;
use crate::program::XDP_REDIRECT;
use crate::sys::link::Link;
use crate::{Attachment, Options};

/// A link's two interfaces, as they were when they were looked up.
pub struct Ports {
    plain: Link,
    wire: Link,
    generic: bool,
}

/// Whether a link's program is on `interface`, as far as this process can see.
pub fn is_left_on(interface: &str) -> bool {
    Attachment::find(interface).is_ok_and(|found| found.function().starts_with(FUNCTION))
}

impl Ports {
    /// Looks both up. With `generic`, the programs run above their drivers.
    pub fn look_up(plain: &str, wire: &str, generic: bool) -> Result<Self, Error> {
        Ok(Self {
            plain: look_up(plain)?.0,
            wire: look_up(wire)?.0,
            generic,
        })
    }

    fn losses(&self) -> impl Iterator<Item = Loss> {
        [(&self.plain, &self.wire), (&self.wire, &self.plain)]
            .into_iter()
            .filter(|_| !self.generic)
            .filter_map(|(ingress, egress)| checkup::loss(ingress, egress))
    }

    /// Why every frame in one direction would be lost, and the fix.
    pub fn fault(&self) -> Option<String> {
        let is_total = |loss: &Loss| matches!(loss, Loss::All(_));
        self.losses().find(is_total).map(Loss::into_text)
    }

    /// The program on `link` that a killed process has left. Any other is an error.
    fn leftover(&self, link: &Link) -> Result<Option<Old>, Error> {
        let options = Options {
            generic: self.generic,
            replace: true,
            ..Options::default()
        };
        let is_of_a_link = |old: &Old| {
            let settings = old.maps.read::<Settings>("settings", 0);
            settings.is_ok_and(|it| unpadded(&it.function).starts_with(FUNCTION))
        };
        match Old::on(link, &options)? {
            Some(old) if !is_of_a_link(&old) => Err(Error::Invalid(format!(
                "{0} has another of planecrypt's programs: run `planecrypt xdp detach {0}`",
                link.name
            ))),
            old => Ok(old),
        }
    }
}

impl Side {
    fn is_on(&self, link: &Link) -> Result<bool, Error> {
        Ok(link.program == Some(self.program.id()?))
    }
}

impl Programs {
    fn on<'a>(&'a self, ports: &'a Ports) -> [(&'a Side, &'a Link); 2] {
        [(&self.sealing, &ports.plain), (&self.opening, &ports.wire)]
    }

    /// Has each program send by the other's interface, within its MTU.
    pub fn follow(&mut self, ports: &Ports) -> Result<(), Error> {
        for (side, egress) in [
            (&mut self.sealing, &ports.wire),
            (&mut self.opening, &ports.plain),
        ] {
            side.settings.verdict = XDP_REDIRECT;
            (side.settings.egress, side.settings.mtu) = (egress.index, egress.mtu);
            side.write_settings()?;
        }
        Ok(())
    }

    /// Puts each program on its interface, unless it is there. They stay when the process ends.
    /// They take the place of those of a process that was killed, whose keys are wiped.
    pub fn attach(&mut self, ports: &Ports) -> Result<(), Error> {
        self.follow(ports)?;
        let mut missing = Vec::new();
        for (side, link) in self.on(ports) {
            if !side.is_on(link)? {
                missing.push((side, link, ports.leftover(link)?));
            }
        }
        for (side, link, old) in missing {
            put(link, old.as_ref(), &side.program, ports.generic)?;
            old.map_or(Ok(()), Old::retire)?;
        }
        Ok(())
    }

    /// The name of an interface that has lost its program.
    pub fn missing_from<'a>(&'a self, ports: &'a Ports) -> Result<Option<&'a str>, Error> {
        for (side, link) in self.on(ports) {
            if !side.is_on(link)? {
                return Ok(Some(&link.name));
            }
        }
        Ok(None)
    }

    /// The settings that lose or damage some frames, each with its fix.
    pub fn warnings(&self, ports: &Ports) -> Vec<String> {
        let mut warnings = checkup::warnings(&ports.plain, None, &self.sealing.settings);
        warnings.extend(ports.losses().filter_map(|loss| match loss {
            Loss::Some(text) => Some(text),
            Loss::All(_) => None,
        }));
        warnings
    }

    /// Takes each program off its interface, if it is still there.
    pub fn detach(&self, ports: &Ports) -> Result<(), Error> {
        for (side, link) in self.on(ports) {
            if let Ok(link) = Link::get(link.index)
                && side.is_on(&link)?
            {
                link.swap_program(Some(side.program.fd()), None, ports.generic)
                    .doing(format!("detach from {}", link.name))?;
            }
        }
        Ok(())
    }
}
