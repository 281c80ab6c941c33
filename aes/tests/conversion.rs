//! The conversion on each kind of tfhe-rs key, under a short secret: insecure, and quick.

use orpheus_aes::{ClientKey, ConversionKey, Error, Parameters, Randomness};
use serde_json::json;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::integer::IntegerRadixCiphertext;
use tfhe::prelude::*;
use tfhe::shortint::AtomicPatternParameters;
use tfhe::shortint::parameters::current_params::V1_8_PARAM_MESSAGE_1_CARRY_1_KS_PBS_GAUSSIAN_2M128;
use tfhe::shortint::parameters::{
    PARAM_MESSAGE_2_CARRY_2_KS_PBS, PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128,
};
use tfhe::{ConfigBuilder, FheUint8, FheUint8ConformanceParams};

const SEED: Randomness = Randomness::InsecureSeed(0);

fn tfhe_key(set: AtomicPatternParameters) -> tfhe::ClientKey {
    let config = ConfigBuilder::with_custom_parameters(set);
    let mut key = tfhe::ClientKey::generate_with_seed(config, Seed(0));
    key.tag_mut().set_u64(7);
    key
}

/// Converts `data` to `target`, with a parameter file written for the shape of `set`.
fn convert(
    data: &[u8],
    set: AtomicPatternParameters,
    switch: &str,
    target: &tfhe::ClientKey,
) -> Result<Vec<FheUint8>, Error> {
    let message = set.message_modulus().0;
    let parameters = json!({
        "format": "orpheus-parameters", "version": 1, "pattern": "to_uint8",
        "arguments": {"p": message * set.carry_modulus().0, "message_modulus": message},
        "values": {
            "data_n": 128, "k": set.glwe_dimension().0, "N": set.polynomial_size().0,
            "bit_N": 512, "n": 16, "modulus_switch": switch,
            "ks_base_log": 4, "ks_level": 3, "pbs_base_log": 23, "pbs_level": 1,
        },
        "noise": {
            "ks": {"distribution": "gaussian", "log2_sigma": 8.0, "log2_q": 32},
            "pbs": {"distribution": "gaussian", "log2_sigma": 22.0, "log2_q": 64},
        },
    });
    let tiny = Parameters::from_json(include_str!("../../tests/aes/samples/tiny-insecure.json"))?;
    let engine = ClientKey::generate(tiny, SEED, &mut Vec::new(), &())?;
    let (mut key, mut file, mut values) = (Vec::new(), Vec::new(), Vec::new());
    ConversionKey::write(&parameters.to_string(), &engine, target, SEED, &mut key)?;
    engine.encrypt(&mut &data[..], &mut file, SEED, &())?;
    let mut keep = |value| {
        values.push(value);
        Ok(())
    };
    ConversionKey::read(&mut &key[..])?.convert(&mut &file[..], &mut keep, &())?;
    Ok(values)
}

#[test]
fn values_decrypt_and_conform_under_each_kind_of_key() {
    let data: Vec<u8> = (0..=255).step_by(15).collect();
    let sets: [(AtomicPatternParameters, _); 3] = [
        (PARAM_MESSAGE_2_CARRY_2_KS_PBS.into(), "standard"),
        (
            PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128.into(),
            "centered",
        ),
        (
            V1_8_PARAM_MESSAGE_1_CARRY_1_KS_PBS_GAUSSIAN_2M128.into(),
            "centered",
        ),
    ];
    for (set, switch) in sets {
        let key = tfhe_key(set);
        let values = convert(&data, set, switch, &key).unwrap();
        let decrypted: Vec<u8> = values.iter().map(|value| value.decrypt(&key)).collect();
        assert_eq!(decrypted, data);
        assert!(values[0].is_conformant(&FheUint8ConformanceParams::from(set)));
        assert_eq!(values[0].tag(), key.tag());
    }
}

#[test]
fn a_block_has_the_noise_of_two_rotations() {
    let set = PARAM_MESSAGE_2_CARRY_2_KS_PBS.into();
    let key = tfhe_key(set);
    let values = convert(&[0; 128], set, "centered", &key).unwrap();
    let integer: &tfhe::integer::ClientKey = key.as_ref();
    let shortint: &tfhe::shortint::ClientKey = integer.as_ref();
    let blocks = values
        .into_iter()
        .flat_map(|value| value.into_raw_parts().0.into_blocks());
    let squares = blocks.map(|block| (shortint.decrypt_no_decode(&block).0 as i64 as f64).powi(2));
    // The key's noise outweighs the rest: each step adds l·(k + 1)·N·σ²·B²/12, but for the first,
    // whose accumulator has no mask.
    let expected = 2.0 * 15.0 * 5.0 * 512.0 * 2f64.powi(2 * (22 + 23)) / 12.0;
    let ratio = squares.sum::<f64>() / 512.0 / expected;
    assert!((0.8..1.2).contains(&ratio), "{ratio}");
}

#[test]
fn a_key_of_another_shape_is_refused() {
    let key = tfhe_key(V1_8_PARAM_MESSAGE_1_CARRY_1_KS_PBS_GAUSSIAN_2M128.into());
    let result = convert(
        &[0],
        PARAM_MESSAGE_2_CARRY_2_KS_PBS.into(),
        "centered",
        &key,
    );
    let message = result.err().expect("the shapes differ").to_string();
    assert!(
        message.contains("out_rank is 1, and the keys need 4"),
        "{message}"
    );
}
