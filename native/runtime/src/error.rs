//! What can go wrong with a caller's files. Each message names the cause and the remedy.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// The files that the engines read and write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    ClientKey = 1,
    ServerKey = 2,
    EncryptedKey = 3,
    Ciphertexts = 4,
    ConversionKey = 5,
    CompressedCiphertexts = 6,
    ProgramClientKey = 7,
    ProgramServerKey = 8,
    ProgramInputs = 9,
    ProgramResults = 10,
    StreamKey = 11,
    // 12 is a cipher's ciphertext, which `orpheus/aes/sealed.py` lays out.
    ProgramState = 13,
    ProgramPublicKey = 14,
}

impl Kind {
    /// The newest. Each kind has its own versions, so that a change to one leaves the others
    /// readable by earlier releases.
    pub fn version(self) -> u32 {
        match self {
            Self::ServerKey | Self::EncryptedKey | Self::CompressedCiphertexts => 2,
            Self::ProgramInputs | Self::ProgramResults => 3,
            _ => 1,
        }
    }

    pub(crate) fn from_tag(tag: u32) -> Option<Self> {
        [
            Self::ClientKey,
            Self::ServerKey,
            Self::EncryptedKey,
            Self::Ciphertexts,
            Self::ConversionKey,
            Self::CompressedCiphertexts,
            Self::ProgramClientKey,
            Self::ProgramServerKey,
            Self::ProgramInputs,
            Self::ProgramResults,
            Self::StreamKey,
            Self::ProgramState,
            Self::ProgramPublicKey,
        ]
        .into_iter()
        .find(|&kind| kind as u32 == tag)
    }

    fn command(self) -> &'static str {
        match self {
            Self::StreamKey => "stream",
            _ if (self as u32) < Self::ProgramClientKey as u32 => "aes",
            _ => "program",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::ClientKey => "client key",
            Self::ServerKey => "server key",
            Self::EncryptedKey => "encrypted AES key",
            Self::Ciphertexts => "TFHE ciphertext file",
            Self::ConversionKey => "conversion key",
            Self::CompressedCiphertexts => "compressed TFHE ciphertext file",
            Self::ProgramClientKey => "program's client key",
            Self::ProgramServerKey => "program's server key",
            Self::ProgramInputs => "program's input file",
            Self::ProgramResults => "program's result file",
            Self::StreamKey => "encrypted key of a stream cipher",
            Self::ProgramState => "program's state",
            Self::ProgramPublicKey => "program's public key",
        })
    }
}

/// What is wrong with one of the senders' inputs.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Missing,
    /// It is in both of these files.
    Doubled(usize, usize),
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the parameters cannot be used: {0}")]
    Parameters(String),
    #[error("this is no {0} of `orpheus {command}`: check the path", command = .0.command())]
    Foreign(Kind),
    #[error("this is the {found}, where the {expected} belongs: check the order of the files")]
    WrongKind { expected: Kind, found: Kind },
    #[error("this {kind} has format version {version}, which needs a newer ORPHEUS")]
    Version { kind: Kind, version: u32 },
    #[error("this {0} is cut short: copy it or make it again")]
    CutShort(Kind),
    #[error("this {0} is damaged: copy it or make it again")]
    Damaged(Kind),
    #[error(
        "this {kind} belongs to key set {found}, and the key in use to {expected}: \
         use files that come from one key generation"
    )]
    OtherKeys {
        kind: Kind,
        found: String,
        expected: String,
    },
    #[error("the block cipher takes whole blocks of 16 bytes, and {0} are left over: pad the data")]
    PartialBlock(usize),
    #[error(
        "this file is compressed, and can only be decrypted: \
         to compute on it, make it again without --compress"
    )]
    Compressed,
    #[error(
        "this server key is from a release without compression: leave out --compress, \
         or have the client make new keys with `orpheus aes keygen`"
    )]
    NoCompressionKey,
    #[error("an AES key has 16, 24 or 32 bytes, not {0}")]
    KeyLength(usize),
    #[error(
        "the engine's output differs from the cipher's: these parameters fail too often, audit them"
    )]
    WrongOutput,
    #[error(
        "this {0} was made for another program or function, or for other ports: \
         use the program file and the --function that it was made for"
    )]
    OtherProgram(Kind),
    #[error(
        "this {0} was made for another program, with other parameters: \
         use that program, or compile this one with --keep"
    )]
    OtherParameters(Kind),
    #[error(
        "this state has another range or shape than the program declares: check which value it is"
    )]
    OtherState,
    #[error("input number {0} is missing or doubled: give each input in just one file")]
    Input(usize, Fault),
    #[error(
        "a value of `by_client` depends on inputs from several senders: give those in one file"
    )]
    SplitInputs,
    /// In the senders' file at this place, or after those in a cipher's.
    #[error("{1}")]
    InFile(usize, Box<Self>),
    /// In this value of the state.
    #[error("{1}")]
    InState(usize, Box<Self>),
    #[error("the transciphered file has {left} bytes past its last whole record of {record}")]
    PartialRecord { left: usize, record: usize },
    #[error(
        "the files have unequal counts of runs: give each one run for all runs and records, or one for each"
    )]
    UnevenRuns,
    #[error("these keys were made for another cipher: use `orpheus {0}` with them")]
    OtherCipher(&'static str),
    #[error("{0}")]
    Stream(&'static str),
    #[error("stopped before the end")]
    Cancelled,
    #[error("cannot read: {0}")]
    Read(std::io::Error),
    #[error("cannot write: {0}")]
    Write(std::io::Error),
}

pub fn refuse(reason: impl ToString) -> Error {
    Error::Parameters(reason.to_string())
}
