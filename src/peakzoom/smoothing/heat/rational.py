"""A rational function that equals exp(x) to 1e-13 on the whole negative axis.

exp(x) ≈ Re Σ RESIDUES / (POLES - x), so diffusing for any time takes seven linear solves. The
poles are the upper half of the 14 Carathéodory-Fejér poles (Trefethen, Weideman and Schmelzer
2006). The residues are a least-squares fit held to 1 at x = 0, which conserves the mean.
"""

import numpy as np

POLES = np.array(
    [
        5.623158544960684 + 1.1940650089450893j,
        5.089360791674981 + 3.588811802922035j,
        3.99338484086075 + 6.00481087106402j,
        2.269797611406378 + 8.461707990927524j,
        -0.20874807842864476 + 10.991220724945983j,
        -3.703271155952258 + 13.65632362095924j,
        -8.89777661886301 + 16.630933425563992j,
    ]
)
RESIDUES = np.array(
    [
        55.75176777461434 + 204.29705852688446j,
        -93.86874537523894 - 91.28742021412884j,
        46.997274164380954 + 11.615974069695346j,
        -9.614265653402827 + 2.642255570319647j,
        0.7527025646258231 - 0.6704014832402417j,
        -0.018876546106178192 + 0.03437061619602931j,
        0.0001430709731394521 - 0.0002872271040819394j,
    ]
)
