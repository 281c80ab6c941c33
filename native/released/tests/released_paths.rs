//! Every public path of version 0.1. A path that is lost stops this file from compiling.

/// Names functions, methods and constants without using them.
macro_rules! name {
    ($($path:expr),* $(,)?) => {$(let _ = $path;)*};
}

#[test]
fn operators_at_the_top() {
    use orpheus_operators::{Error, batch_len, ensure, fft_plan, map_batch, modulus_switch};

    fn positive(count: usize) -> Result<(), Error> {
        ensure!(count > 0, "{count} is too few");
        Ok(())
    }
    assert!(matches!(positive(0), Err(Error::Invalid(_))));
    assert_eq!(batch_len(&[0; 6], 3).unwrap(), 2);
    let numbered = map_batch(2, 1, false, |index, output| output[0] = index as u64);
    assert_eq!(numbered, [0, 1]);
    let switched = modulus_switch::switch(&[0, 5 << 59], 1, 2, false);
    assert_eq!(switched.unwrap(), [0, 1 << 62]);
    name!(Error::Interrupted, modulus_switch::grouped_phases);
    name!(fft_plan::pin, fft_plan::plan);
}

#[test]
fn material() {
    use orpheus_operators::material::{
        Gadget, Generator, Noise, Recipe, Word, fill_in_pieces, generator, scrambled, secret_words,
    };

    let Gadget { base_log, level } = Gadget::new(4, 3, 63).unwrap();
    assert_eq!((base_log.0, level.0), (4, 3));
    let recipe = Recipe {
        source: &[1],
        target: &[0, 1],
        noise: Noise::TUniform(3),
        seed: 0,
    };
    recipe.check(1, 2, 64).unwrap();
    let _: Generator = generator(0, 0);
    fill_in_pieces(&mut [0; 2], 1, &mut || true, |_, piece| piece.fill(1)).unwrap();
    name!(Noise::Gaussian, Noise::check, Noise::distribution::<u32>);
    name!(<u32 as Word>::from_high_bits, <u64 as Word>::to_high_bits);
    name!(scrambled, secret_words::<u32>);
}

#[test]
fn keyswitch_and_rotation() {
    use orpheus_operators::keyswitch::{KeyswitchKey, KeyswitchShape};
    use orpheus_operators::rotation::{BootstrapKey, RotationShape, encrypt_glwe};

    let shape = KeyswitchShape {
        source: 4,
        target: 2,
        base_log: 4,
        level: 3,
        log2_q: 32,
    };
    let key = KeyswitchKey::new(shape, None, &mut || true).unwrap();
    let short = key.apply(&[0; 5], false).unwrap();
    let shape = RotationShape {
        source: 2,
        rank: 1,
        degree: 32,
        base_log: 10,
        level: 2,
        log2_q: 64,
        grouping: 1,
    };
    let key = BootstrapKey::new(shape, None, &mut || true).unwrap();
    assert_eq!(key.rotate(&short, &[7; 64], false).unwrap(), [7; 64]);
    name!(KeyswitchKey::Wide, KeyswitchKey::Narrow, encrypt_glwe);
}

#[test]
fn windows_multi_value_and_packing() {
    use orpheus_operators::multi_value::MultiValue;
    use orpheus_operators::packing::{PackingKey, PackingShape};
    use orpheus_operators::windows::{Window, Windows, torus};

    let windows = Windows::new(2, 32, true).unwrap();
    let first = Window {
        coefficients: 0..8,
        message: 0,
        negated: false,
    };
    assert_eq!(windows.iter().next(), Some(first));
    windows.fill(&mut [0; 32], |message| torus(message as i64, 4));
    name!(
        Windows::modulus,
        Windows::polynomial_size,
        Windows::edges,
        Windows::whole
    );
    name!(
        MultiValue::new,
        MultiValue::accumulator_constant,
        MultiValue::factors,
        MultiValue::extract
    );
    let shape = PackingShape {
        source: 2,
        rank: 1,
        degree: 32,
        base_log: 10,
        level: 1,
    };
    PackingKey::new(shape, None, &mut || true).unwrap();
    name!(
        PackingKey::from_standard,
        PackingKey::shape,
        PackingKey::pack
    );
}

#[test]
fn ring() {
    use orpheus_operators::material::Gadget;
    use orpheus_operators::ring::{
        Folded, Key, KeyShape, MOST_BASE_LOG, Purpose, Ring, accumulator, check_look_up, look_up,
        slots,
    };

    let (ring, gadget) = (Ring::new(1, 32).unwrap(), Gadget::new(8, 2, 63).unwrap());
    let shape = KeyShape::new(Purpose::Rotation { source: 2 }, ring, gadget).unwrap();
    let key = Key::new(shape, None, &mut || true).unwrap();
    let table: Folded = accumulator(ring, gadget);
    let rotated: Vec<Folded> = key.rotate(&[0; 6], &table);
    assert_eq!(rotated, [table.clone(), table]);
    name!(
        Purpose::Keyswitch { source: 32 },
        Purpose::Trace,
        Purpose::SchemeSwitch
    );
    name!(
        Ring::rank,
        Ring::degree,
        Ring::dimension,
        Ring::glwe_words,
        Ring::fold,
        Ring::unfold
    );
    name!(
        KeyShape::purpose,
        KeyShape::ring,
        KeyShape::gadget,
        KeyShape::source
    );
    name!(KeyShape::matrices, KeyShape::rows, KeyShape::plaintexts);
    name!(
        Key::from_rows,
        Key::shape,
        Key::keyswitch,
        Key::trace,
        Key::switch_scheme,
        Key::pack
    );
    name!(MOST_BASE_LOG, check_look_up, look_up, slots);
}

#[test]
fn shortint() {
    use orpheus_shortint::{
        Error, FILE_BYTES_LIMIT, Set, Stopwatch, Tally, check_every_message, read_client_key,
        shipped_sets, uint8_bytes,
    };

    let (_, set) = shipped_sets()[0];
    assert_eq!(Set::from_json(&set.to_json()).unwrap(), set);
    name!(Set::Classic, Set::KeySwitch32, Set::MultiBit, Set::Boolean);
    name!(
        Error::Load,
        Error::NotTimeable,
        Stopwatch::new,
        Stopwatch::time_bootstrap
    );
    name!(check_every_message, |tally: Tally| (
        tally.checked,
        tally.wrong
    ));
    name!(FILE_BYTES_LIMIT, read_client_key, uint8_bytes);
}

#[test]
fn aes() {
    use orpheus_aes::{
        ClientKey, ConversionKey, Error, KeyExpansion, Kind, Mode, Monitor, Parameters, Probe,
        Randomness, RoundKeys, ServerKey, Timing, bench, probe_noise,
    };

    name!(
        Parameters::PATTERNS,
        Parameters::from_json,
        Parameters::json
    );
    name!(
        ClientKey::generate,
        ClientKey::write,
        ClientKey::read,
        ClientKey::parameters
    );
    name!(
        ClientKey::key_set,
        ClientKey::encrypt_key,
        ClientKey::encrypt,
        ClientKey::decrypt
    );
    name!(ClientKey::error, |probe: Probe<'_>| probe.name);
    name!(
        ServerKey::read,
        ServerKey::parameters,
        ServerKey::key_set,
        ServerKey::round_keys
    );
    name!(
        ServerKey::transcipher,
        ServerKey::encrypt_blocks,
        ServerKey::count_blocks
    );
    name!(
        ConversionKey::write,
        ConversionKey::read,
        ConversionKey::key_set
    );
    name!(
        ConversionKey::convert,
        ConversionKey::count_bytes,
        None::<RoundKeys>
    );
    name!(
        KeyExpansion::Client,
        KeyExpansion::Server,
        Randomness::System,
        Randomness::InsecureSeed
    );
    name!(<() as Monitor>::advance, <() as Monitor>::cancelled);
    name!(<() as Monitor>::round_done, <() as Monitor>::probe);
    name!(bench, probe_noise, Mode::Block, Mode::Ctr);
    name!(|t: Timing| (
        t.per_block,
        t.stock_bootstrap,
        t.key_generation,
        t.server_key_bytes
    ));
    name!(
        Kind::ClientKey,
        Kind::ServerKey,
        Kind::EncryptedKey,
        Kind::Ciphertexts,
        Kind::ConversionKey
    );
    name!(
        Error::Parameters,
        Error::Foreign,
        Error::CutShort,
        Error::Damaged,
        Error::PartialBlock
    );
    name!(
        Error::WrongOutput,
        Error::Cancelled,
        Error::Read,
        Error::Write
    );
    name!(|error: Error| match error {
        Error::WrongKind { expected, found } => format!("{expected} {found}"),
        Error::Version { kind, version } => format!("{kind} {version}"),
        Error::OtherKeys {
            kind,
            found,
            expected,
        } => format!("{kind} {found} {expected}"),
        other => other.to_string(),
    });
}

#[test]
#[expect(unused_imports, reason = "the writer's own tests expand these macros")]
fn probe() {
    use orpheus_probe::{key, note, probe, timing, when_tracing};
}
