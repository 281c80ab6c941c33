//! The stream ciphers Kreyvium and Transistor. They share AES's keys and files, so their
//! output is decrypted, compressed, converted and computed on as AES's is.

mod key_file;
pub mod kreyvium;
pub mod transistor;

use std::io::{Read, Write};

pub use key_file::StreamKey;
use orpheus_runtime::error::{Error, Result};
use orpheus_runtime::files::bytes::ByteSink;
use orpheus_runtime::files::container::{raw, read_up_to};
use orpheus_runtime::monitor::{Monitor, Probe, proceed};
use orpheus_runtime::plan::Bootstrap;
use orpheus_runtime::{KeyPlan, Server, Value};

const IV_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamCipher {
    Kreyvium,
    Transistor,
}

impl StreamCipher {
    /// Encrypts in the clear, and returns the count of plaintext bytes.
    pub fn encrypt(
        self,
        (key, iv): (&[u8; 16], &[u8]),
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        self.check_new(iv)?;
        let total = if self == Self::Kreyvium {
            let mut stream = kreyvium::clear(key, iv);
            self.in_pieces(source, 4096, monitor, |piece| {
                write(
                    sink,
                    &Vec::from_iter(piece.iter().zip(&mut stream).map(|(a, b)| a ^ b)),
                )
            })
        } else {
            let mut stream = transistor::clear(key, iv);
            self.in_pieces(source, transistor::PIECE, monitor, |piece| {
                write(sink, &transistor::seal(piece, &mut stream)).map(|_| piece.len())
            })
        }?;
        sink.flush().map(|()| total).map_err(Error::Write)
    }

    /// The reverse of [`Self::encrypt`].
    pub fn decrypt(
        self,
        (key, iv): (&[u8; 16], &[u8]),
        source: &mut dyn Read,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let source = &mut raw(source)?;
        if self == Self::Kreyvium {
            return self.encrypt((key, iv), source, sink, monitor);
        }
        self.check(iv)?;
        let mut stream = transistor::clear(key, iv);
        let total = self.in_pieces(source, transistor::PIECE + 1, monitor, |piece| {
            write(sink, &transistor::unseal(piece, &mut stream)?)
        })?;
        sink.flush().map(|()| total).map_err(Error::Write)
    }

    /// How many rotations the server takes for a file of ciphertext of this length.
    pub fn rotations(self, bytes: u64) -> u64 {
        match self {
            Self::Kreyvium => {
                let together = kreyvium::TOGETHER as u64;
                3 * (kreyvium::WARM_UP as u64 - together + (8 * bytes).next_multiple_of(together))
            }
            Self::Transistor => {
                let digits = 2 * (bytes - bytes.div_ceil(transistor::PIECE as u64 + 1));
                16 * digits.div_ceil(4) + digits
            }
        }
    }

    /// The keys of the patterns `kreyvium` and `transistor_bits`.
    pub(crate) fn declare_keys(self, plan: &mut KeyPlan) -> Result<()> {
        plan.choose_modulus_switch()?;
        let switch = plan.keyswitch("", "lwe")?;
        let bootstrap = plan.rotation("pbs", switch, plan.ring, "standard")?;
        let probes = match self {
            Self::Kreyvium => kreyvium::PROBES,
            Self::Transistor => transistor::PROBES,
        };
        plan.bootstraps = Vec::from_iter(probes.iter().map(|&probes| Bootstrap {
            probes,
            ..bootstrap
        }));
        Ok(())
    }

    /// Returns the count of plaintext bytes. The monitor counts rotations.
    pub(crate) fn transcipher(
        self,
        server: &Server,
        (key, iv): (&StreamKey, &[u8]),
        source: &mut dyn Read,
        sink: &mut dyn ByteSink,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        self.check(iv)?;
        let sent = key.ciphertexts(self, iv, server.plan.ring.dimension())?;
        let mut run = |size, open: &mut dyn FnMut(&[u8]) -> Result<Vec<Value>>| {
            self.in_pieces(source, size, monitor, |piece| {
                let bits = open(piece)?;
                let bits = Vec::from_iter(bits.iter().map(Value::words));
                bits.iter()
                    .for_each(|bit| monitor.probe(Probe::of_bit("decryption", bit)));
                sink.write(&bits).map(|()| bits.len() / 8)
            })
        };
        let total = if self == Self::Kreyvium {
            let mut state = kreyvium::Encrypted::new(server, sent, iv, monitor)?;
            run(kreyvium::TOGETHER / 8, &mut |piece| {
                state.open(piece, monitor)
            })
        } else {
            let mut state = transistor::Encrypted::new(server, sent);
            run(transistor::PIECE + 1, &mut |piece| {
                state.open(piece, monitor)
            })
        }?;
        sink.finish().map(|()| total)
    }

    /// What the client encrypts for the server, and the IV that this is bound to.
    pub(crate) fn sent<'a>(
        self,
        key: &[u8; 16],
        iv: Option<&'a [u8]>,
    ) -> Result<(Vec<u64>, &'a [u8])> {
        iv.map(|iv| self.check_new(iv)).transpose()?;
        match (self, iv) {
            (Self::Kreyvium, _) => Ok((kreyvium::sent(key), &[])),
            (Self::Transistor, Some(iv)) => Ok((transistor::sent(key, iv), iv)),
            (Self::Transistor, None) => Err(Error::Stream(
                "Transistor's encrypted key serves one IV: add --ciphertext with the file that it is for, \
                 or add --iv",
            )),
        }
    }

    /// An empty IV is nearly always an unset variable. Data that exists under one can still be read.
    fn check_new(self, iv: &[u8]) -> Result<()> {
        if iv.is_empty() {
            return Err(Error::Stream("the IV is empty: draw 16 random bytes"));
        }
        self.check(iv)
    }

    fn check(self, iv: &[u8]) -> Result<()> {
        match self {
            Self::Kreyvium if iv.len() != IV_BYTES => Err("Kreyvium's IV has 16 bytes"),
            Self::Transistor if iv.len() > IV_BYTES => Err("Transistor's IV has at most 16 bytes"),
            _ => Ok(()),
        }
        .map_err(Error::Stream)
    }

    /// `each` returns how many bytes of plaintext its piece stands for.
    fn in_pieces(
        self,
        source: &mut dyn Read,
        size: usize,
        monitor: &dyn Monitor,
        mut each: impl FnMut(&[u8]) -> Result<usize>,
    ) -> Result<u64> {
        let mut total = 0;
        loop {
            proceed(monitor)?;
            let piece = read_up_to(source, size)?;
            if !piece.is_empty() {
                total += each(&piece)? as u64;
            }
            if self == Self::Transistor && total > transistor::MAX_BYTES {
                return Err(Error::Stream(
                    "one IV of Transistor serves 1 GiB: split the file",
                ));
            }
            if piece.len() < size {
                return Ok(total);
            }
        }
    }
}

fn write(sink: &mut dyn Write, bytes: &[u8]) -> Result<usize> {
    sink.write_all(bytes)
        .map(|()| bytes.len())
        .map_err(Error::Write)
}
