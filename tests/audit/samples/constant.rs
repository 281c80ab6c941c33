use tfhe::shortint::parameters::*;

const DEGREE: usize = 1 << 11;

/// tfhe-rs's Gaussian 2_2 set with a shorter key { and more noise to keep it secure }.
pub const SHORT_KEY: ClassicPBSParameters = ClassicPBSParameters {
    lwe_dimension: LweDimension(731), // lwe_dimension: LweDimension(866),
    glwe_dimension: GlweDimension(1usize),
    polynomial_size: PolynomialSize(DEGREE),
    lwe_noise_distribution: DynamicDistribution::new_gaussian_from_std_dev(StandardDev(5.695e-5)),
    glwe_noise_distribution: DynamicDistribution::new_gaussian_from_std_dev(StandardDev(
        2.845_267_479_601_915e-15,
    )),
    pbs_base_log: DecompositionBaseLog(23),
    pbs_level: DecompositionLevelCount(1),
    ks_base_log: DecompositionBaseLog(2),
    /* tried /* twice */ ks_level: DecompositionLevelCount(5), */
    ks_level: DecompositionLevelCount(7),
    message_modulus: MessageModulus(4),
    carry_modulus: CarryModulus(4),
    max_noise_level: MaxNoiseLevel::new(5),
    log2_p_fail: -128.,
    ciphertext_modulus: CiphertextModulus::new_native(),
    encryption_key_choice: EncryptionKeyChoice::Big,
    modulus_switch_noise_reduction_params: ModulusSwitchType::CenteredMeanNoiseReduction,
};
