"""Whole configurations and their side keys: by name, pasted, alone, and mixed."""

import json
from pathlib import Path

import pytest

from orpheus.audit import audit
from orpheus.libraries.tfhe_formats import shipped_parts

SUFFIX = "MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128"
STOCK = "V1_8_META_PARAM_CPU_2_2_KS_PBS_PKE_TO_SMALL_ZKV2_TUNIFORM_2M128"
CURRENT = [name for name in shipped_parts() if not name.startswith("V") or "V1_8" in name]
BUILDER = f"""fn config() -> Config {{
    ConfigBuilder::with_custom_parameters(COMPUTE)
        .use_dedicated_compact_public_key_parameters((PARAM_PKE_{SUFFIX}, PARAM_KEYSWITCH_{SUFFIX}))
        .enable_compression(COMP_PARAM_{SUFFIX})
        .build()
}}"""
META = f"""pub const WHOLE: MetaParameters = MetaParameters {{
    backend: Backend::Cpu,
    compute_parameters: AtomicPatternParameters::Standard(PBSParameters::PBS(V1_8_PARAM_{SUFFIX})),
    dedicated_compact_public_key_parameters: Some(DedicatedCompactPublicKeyParameters {{
        pke_params: PARAM_PKE_{SUFFIX},
        ksk_params: ShortintKeySwitchingParameters::new(
            DecompositionBaseLog(4), DecompositionLevelCount(4), EncryptionKeyChoice::Small),
        re_randomization_parameters: None,
    }}),
    compression_parameters: Some(CompressionParameters::Classic(ClassicCompressionParameters {{
        packing_ks_key_noise_distribution: DynamicDistribution::new_t_uniform(43),
        ..COMP_PARAM_{SUFFIX}
    }})),
    noise_squashing_parameters: Some(MetaNoiseSquashingParameters {{
        parameters: NoiseSquashingParameters::Classic(NoiseSquashingClassicParameters {{
            glwe_dimension: GlweDimension(2),
            ciphertext_modulus: CoreCiphertextModulus::<u128>::new_native(),
            ..NOISE_SQUASHING_PARAM_{SUFFIX}
        }}),
        compression_parameters: None,
    }}),
    rerand_configuration: None,
    transciphering_parameters: None,
}}
.validate();"""


def audited(text, name="set.rs"):
    Path(name).write_text(text)
    return audit(name, mend=False)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_stock_configuration_holds_with_every_key(orpheus):
    run = orpheus("audit", STOCK, "--format", "json")
    assert (run.status, run.json["holds"]) == (0, True)
    assert -130 < run.json["log2_perr"] <= -128 and run.json["security_bits"] >= 128
    keys = {name: key for each in run.json["sets"] for name, key in each["keys"].items()}
    assert keys.keys() >= {"public", "casting", "packing", "decompression", "oprf", "squashing"}
    assert keys["squashing"]["log2_q"] == keys["squashed_packing"]["log2_q"] == 128
    assert "not judged: how little noise is left" in " ".join(run.json["sets"][-1]["notes"])


@pytest.mark.parametrize(("noise", "stated"), [("TUNIFORM", -129.275), ("GAUSSIAN", -128.218)])
def test_the_figure_in_tfhe_rss_source_for_its_compression(noise, stated):
    result = audit(f"V1_4_COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_{noise}_2M128")
    assert result.log2_perr == pytest.approx(stated, abs=0.06)


def test_every_current_constant_gets_its_keys_judged():
    for name in (name for name in CURRENT if "_KS_PBS_TO_" not in name):
        result = audit(name, mend=False)
        assert result.security_bits >= 128, name
        assert result.holds or "GPU" in name, name


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("", "", None),
        ("new_t_uniform(43)", "new_t_uniform(17)", "key `packing` has 68."),
        ("new_t_uniform(43)", "new_t_uniform(45)", "the compression key's noise is too large"),
        ("GlweDimension(2)", "GlweDimension(1)", "key `squashing` has"),
        ("DecompositionLevelCount(4)", "DecompositionLevelCount(3)", "casting key's gadget keeps"),
    ],
)
def test_a_pasted_configuration_names_what_is_to_blame(old, new, cause):
    result = audited(META.replace(old, new))
    causes = [each for judged in result.sets for each in judged.causes]
    assert not result.unjudged
    assert cause in causes[0] if cause else result.holds


def test_an_emitted_set_beside_the_stock_casting_key(orpheus):
    request = "tfhe-rs", "reference", "cjp", "2^-128", 16, "--message-modulus=4", "--range=n=838"
    constant = orpheus("parameter_generation", *request, "--format", "rust").out
    alone, whole = audited(constant + BUILDER.replace("COMPUTE", "ORPHEUS_PARAMETERS")).sets
    assert alone.holds
    assert -100 < whole.assessment.log2_perr < -88
    assert "casting.key_noise" in whole.causes[0] and "modulus_switch" not in whole.causes[0]


def test_the_stock_constants_in_a_builder_hold():
    assert audited(BUILDER.replace("COMPUTE", f"PARAM_{SUFFIX}")).holds


def test_a_configuration_in_tfhe_rss_json():
    result = audited(json.dumps(shipped_parts()[STOCK]), "meta.json")
    assert (result.holds, result.log2_perr) == (True, audit(STOCK).log2_perr)
    part = audited(json.dumps(shipped_parts()[f"COMP_PARAM_{SUFFIX}"]), "part.json")
    assert part.holds and "as no other is given" in " ".join(part.sets[0].stated.assumptions)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (META.replace("..COMP", "storage_log_modulus: CiphertextModulusLog(13), ..COMP"), "twice"),
        (META.replace("..COMP", "colour: 3, ..COMP"), "'colour' of"),
        (
            META.replace("..NOISE", "decomp_base_log: DecompositionBaseLog(1), ..NOISE"),
            "loose bound",
        ),
        (
            META.replace(
                f"V1_8_PARAM_{SUFFIX}", "V1_4_PARAM_MESSAGE_2_CARRY_1_KS_PBS_GAUSSIAN_2M128"
            ),
            "as much carry as message",
        ),
        (
            BUILDER.replace("COMPUTE", f"PARAM_{SUFFIX}").replace("(COMP_", "(load(), COMP_"),
            "enable",
        ),
    ],
)
def test_what_is_not_modelled_is_named(text, cause):
    result = audited(text)
    assert not result.holds
    assert cause in " ".join(each.reason for each in result.unjudged)
