"""AES's steps as Boolean circuits. A byte is an array of its bits, lowest first."""

import operator
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from orpheus.ciphers.aes_rounds import Steps

#: Boyar and Peralta's 115 gates (ePrint 2009/191): a linear layer, products and an inversion in
#: GF(16), and a linear layer. x0 and s0 are the highest bits, and the constant 0x63 is left out.
SBOX_GATES = """
y14=x3^x5 y13=x0^x6 y9=x0^x3 y8=x0^x5 t0=x1^x2 y1=t0^x7 y4=y1^x3 y12=y13^y14 y2=y1^x0 y5=y1^x6
y3=y5^y8 t1=x4^y12 y15=t1^x5 y20=t1^x1 y6=y15^x7 y10=y15^t0 y11=y20^y9 y7=x7^y11 y17=y10^y11
y19=y10^y8 y16=t0^y11 y21=y13^y16 y18=x0^y16
t2=y12&y15 t3=y3&y6 t4=t3^t2 t5=y4&x7 t6=t5^t2 t7=y13&y16 t8=y5&y1 t9=t8^t7 t10=y2&y7 t11=t10^t7
t12=y9&y11 t13=y14&y17 t14=t13^t12 t15=y8&y10 t16=t15^t12 t17=t4^t14 t18=t6^t16 t19=t9^t14
t20=t11^t16 t21=t17^y20 t22=t18^y19 t23=t19^y21 t24=t20^y18
t25=t21^t22 t26=t21&t23 t27=t24^t26 t28=t25&t27 t29=t28^t22 t30=t23^t24 t31=t22^t26 t32=t31&t30
t33=t32^t24 t34=t23^t33 t35=t27^t33 t36=t24&t35 t37=t36^t34 t38=t27^t36 t39=t29&t38 t40=t25^t39
t41=t40^t37 t42=t29^t33 t43=t29^t40 t44=t33^t37 t45=t42^t41 z0=t44&y15 z1=t37&y6 z2=t33&x7
z3=t43&y16 z4=t40&y1 z5=t29&y7 z6=t42&y11 z7=t45&y17 z8=t41&y10 z9=t44&y12 z10=t37&y3 z11=t33&y4
z12=t43&y13 z13=t40&y5 z14=t29&y2 z15=t42&y9 z16=t45&y14 z17=t41&y8
t46=z15^z16 t47=z10^z11 t48=z5^z13 t49=z9^z10 t50=z2^z12 t51=z2^z5 t52=z7^z8 t53=z0^z3 t54=z6^z7
t55=z16^z17 t56=z12^t48 t57=t50^t53 t58=z4^t46 t59=z3^t54 t60=t46^t57 t61=z14^t57 t62=t52^t58
t63=t49^t58 t64=z4^t59 t65=t61^t62 t66=z1^t63 s0=t59^t63 s6=t56^t62 s7=t48^t60 t67=t64^t65
s3=t53^t66 s4=t51^t66 s5=t47^t65 s1=t64^s3 s2=t55^t67
"""
#: 92 gates, as many as Maximov's (ePrint 2019/833), from `benchmarks/short_column.py`.
COLUMN_GATES = """
t0=x15^x23 t1=x7^x15 t2=x23^x31 t3=x26^x18 t4=x10^x2 t5=x18^x10 t6=x28^x4 t7=x19^x27 t8=t6^x27
t9=t8^x11 t10=x20^x28 t11=t0^t2 t12=x25^x1 t13=x26^t12 t14=t13^t4 y26=t14^t3 t16=x25^x9 t17=t16^t5
y2=t17^t13 t19=t0^t7 t20=x21^x13 t21=x6^x30 t22=t5^t19 y11=x3^t22 t24=x6^x22 t25=x1^x17 y18=t25^t14
y10=t17^y18 t28=x19^t2 t29=x3^t28 t30=t21^x23 y31=t1^t30 t32=t29^t3 t33=x11^t7 y19=t33^t32
t35=t20^x14 t36=t1^t4 y3=t33^t36 t38=t35^t24 t39=x30^x14 y14=t39^t38 t41=t11^t39 y7=t30^t41
t43=t12^t2 t44=x12^x4 t45=t44^t20 y5=x29^t45 t47=x13^x29 t48=t21^t47 y22=t48^t35 t50=t47^x5
y21=t10^t50 t52=y21^t6 y13=t52^t45 t54=t11^x16 t55=x8^t54 t56=t55^x17 y9=t43^t56 t58=x0^t55
y24=t58^t1 t60=y24^x8 t61=t58^x16 t62=t61^x24 y16=t62^t0 y0=t62^t60 y8=y16^t55 t66=t43^t60
t67=t56^t16 y1=t67^t60 t69=t24^y31 y23=t2^t69 t71=x20^t9 y12=t19^t71 t73=t38^x21 y30=t73^t50
y6=y30^t48 y15=t69^t41 t77=t58^x9 t78=t77^y0 y25=t25^t78 y17=t78^t66 t81=t32^y3 y27=t81^t22
t83=x5^t6 y29=t20^t83 t85=t1^t10 t86=t28^t8 y20=x12^t86 t88=y20^t85 t89=t88^t29 y4=t89^t9
y28=t11^t89
"""


def _outputs(gates: str, inputs: Sequence[Any], letter: str) -> Any:
    wires = {f"x{at}": bit for at, bit in enumerate(inputs)}
    for name, a, sign, b in re.findall(r"(\w+)=(\w+)(.)(\w+)", gates):
        wires[name] = wires[a] & wires[b] if sign == "&" else wires[a] ^ wires[b]
    return np.array([wires[f"{letter}{at}"] for at in range(len(inputs))], dtype=object)


def _constant(byte: int) -> Any:
    return np.array([byte >> at & 1 for at in range(8)], dtype=object)


ON_BITS = Steps(
    constant=_constant,
    xor=operator.xor,
    substitute=lambda byte: _outputs(SBOX_GATES, byte[::-1], "s")[::-1] ^ _constant(0x63),
    mix_column=lambda column: _outputs(COLUMN_GATES, [*np.ravel(column)], "y").reshape(4, 8),
)
