from orpheus.audit import audit

result = audit("table.csv", p=16, perr="2^-64")
print(result.holds, result.security_bits, result.log2_perr)  # the worst of all sets
for each in result.sets:
    print(each.stated.name, each.causes, each.mend and each.mend.parameters)
