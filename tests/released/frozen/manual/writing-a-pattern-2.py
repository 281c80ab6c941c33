PROGRAM = "./tally"  # From this file's folder.

x = formula(c, "switch", Form(counter, 32), x, noise={"key_noise": ...}, work={"multiply_add": ...})
