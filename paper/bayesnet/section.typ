// The report's section on Bayesian networks. It uses the helpers that report.typ defines.
#let config = metrics("bayesnet").config

= Bayesian networks under unlikely evidence

Unlikely evidence $e$ is a rare event of another kind. Likelihood weighting (LW) draws the
unobserved nodes from their own tables and so seldom draws an explanation of $e$. Self-importance
sampling (SIS) and Cheng and Druzdzel's AIS-BN learn better tables from the samples, and Yuan and
Druzdzel's EPIS-BN takes them from belief propagation. Our default sums the nodes out exactly where
that is cheap. Otherwise it does so with tables of bounded size, which then guide particles.

Each case observes random leaves until $P(e)$ falls to a target, and pyAgrum gives its exact
marginals. Each sampler runs #config.seeds seeds of #config.samples samples on each case, learning
included. Its _gain_ is LW's root-mean-square error (RMSE) over its own. Errors are averaged over
seeds, and the tables give medians over cases.

#tabled("bayesnet/tables/main")[Gain over likelihood weighting.]

These networks are easy for exact inference. The default is exact on them, and the arm with small tables
forces it to sample. AIS-BN's heuristic U starts the parents of unlikely evidence from uniform tables.

#pictured("bayesnet")[Error against samples, learning included.]
#pictured("bayesnet_close_up")[
  Small budgets on #config.networks.at(config.close_up.network).label. Each point is a run of its
  own, in which a stage of AIS-BN has a fortieth of the samples.
]
#figure(
  grid-of(size: 7pt, records("bayesnet/tables/errors")),
  caption: [
    Errors by network and sampler. _Covered_ is the mean share of the exact marginals between 0.001
    and 0.999 that lie within two standard errors. The last two columns count runs.
  ],
)
