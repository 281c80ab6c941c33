//! The evaluation keys. They hold no secret.

use std::io::Read;

use orpheus_kernel::key::Key;
use orpheus_kernel::keyswitch::KeyswitchKey;
use orpheus_keyset::error::Result;
use orpheus_keyset::keys::read_keyswitch_key;

use crate::design::Design;
use crate::executable::Executable;
use crate::files::KeySets;

pub struct Server {
    pub(crate) design: Design,
    pub(crate) ks: KeyswitchKey,
    pub(crate) pbs: Key,
    pub(crate) trace: Option<Key>,
    pub(crate) scheme_switch: Option<Key>,
    pub(crate) import: Option<KeyswitchKey>,
}

impl Server {
    pub fn read(executable: &Executable, source: &mut dyn Read) -> Result<Self> {
        let (design, reader) = (
            executable.protocol.design.clone(),
            &mut KeySets::read(executable, source)?.1,
        );
        let server = Self {
            ks: read_keyswitch_key(design.ks, (design.ring().dimension(), design.n), reader)?,
            pbs: design.pbs.read(reader)?,
            trace: design.trace.map(|key| key.read(reader)).transpose()?,
            scheme_switch: design
                .selectors
                .map(|(key, _)| key.read(reader))
                .transpose()?,
            import: (design.import)
                .map(|(key, source)| read_keyswitch_key(key, (source, design.n), reader))
                .transpose()?,
            design,
        };
        reader.end()?;
        Ok(server)
    }
}
