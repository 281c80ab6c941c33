//! Why a set cannot be used.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("tfhe-rs cannot load this set: {0}")]
    Load(#[from] serde_json::Error),
    #[error("only well-formed classic and KS32 sets without the drift technique can be timed")]
    NotTimeable,
}
