from orpheus.security import LweInstance, SecurityLevel, security_table

print(security_table().security(LweInstance(n=800, log2_sigma=46.7, log2_q=64)))
print(SecurityLevel(128).noise(800, log2_q=64))
