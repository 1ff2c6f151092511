// Paths are relative to the workflow's output folder. No result is typed here.
#let title = [Amortized rare-event importance sampling: an independent reproduction]
#set document(title: title, date: none)
#set page(paper: "a4", margin: 2.1cm, numbering: "1")
#set text(size: 10pt)
#set par(justify: true)
#set heading(numbering: "1")
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.caption: set text(size: 9pt)

#let metrics(name) = json("/results/" + name + "/metrics.json")
#let records(path) = csv("/results/" + path + ".csv", row-type: dictionary)
#let grid-of(rows, size: 8pt) = {
  set text(size: size)
  set par(justify: false)
  let heads = rows.first().keys()
  let words = ("Experiment", "Cell", "Arm", "Figure", "Settings", "Verdict", "Network")
  table(
    columns: heads.len(),
    stroke: none,
    inset: (x: 4.5pt, y: 2.4pt),
    align: heads.map(head => if head in words { left } else { right }),
    table.header(table.hline(), ..heads.map(strong), table.hline(stroke: 0.4pt)),
    ..rows.map(row => row.values()).flatten(),
    table.hline(),
  )
}
#let tabled(path, caption) = figure(grid-of(records(path)), caption: caption)
#let pictured(name, caption) = figure(image("/figures/" + name + ".svg", width: 94%), caption: caption)
#let entry(path, column, ..match) = {
  records(path).find(row => match.named().pairs().all(((k, v)) => row.at(k) == v)).at(column)
}

#let crosswalk = metrics("exp4").cells.values().first()
#let seeds = crosswalk.amortized.ile.per_seed.len()
#let compared = records("agreement/agreement")
#let verdicts(word) = compared.filter(row => row.Verdict == word)
#let exp4(arm, column) = entry("exp4/tables/main", column, Arm: arm)

#align(center, text(size: 13.5pt, weight: "bold", hyphenate: false, title))

Hadzic, Delecki and Kochenderfer estimate a whole curve of failure probabilities,
$P(gamma) = Pr[rho(x) <= gamma]$, from one adaptive run. We rebuilt their method and four
experiments in Python, independently of the authors, and ran every arm on #seeds seeds. Of
#compared.len() figures that can be tested against their released results,
#verdicts("agrees").len() agree; the count of doubtful ones is #verdicts("doubtful").len(), and of
those that differ #verdicts("differs").len() (@agreement).

= Method and measures

The proposal draws a robustness $r$ from a Gaussian $g$ cut off at $gamma$, then an input from a
Gaussian mixture conditioned on $r$:
$ q^gamma (x) = 1 / G(gamma) integral_(-oo)^gamma q(x | r) g(r) dif r. $
After each batch both parts are refitted to all draws, and $gamma$ moves to a quantile of the
batch. The _origin_ estimator weights a draw by $p \/ q_k$, with $q_k$ the proposal that made it.
The _pooled_ estimator uses the mean of all proposals instead. The baselines are cross-entropy
(CEM), a separate run per threshold, and multilevel splitting (AMS). Where a baseline has several
configurations, an oracle that knows the truth keeps the best, and all are charged.

The integrated log error (ILE) is the mean of $|log hat(P) - log P|$ over the thresholds; a
missing or zero estimate is replaced by one over the charged evaluations. _Coverage_ is the share of
thresholds with a positive estimate, and _full_, _any_ and _zero_ count seeds by their coverage.
Tables give medians over seeds.

= More thresholds at a fixed budget

Two inputs must both be large. One adaptive run serves any number of thresholds, whereas separate
runs divide the budget among them.

#pictured("exp1")[Experiment 1. Lines are medians, bands interquartile ranges and dots seeds.]
#pictured("exp1_curves")[Experiment 1. Medians of the positive estimates on two grids.]
#tabled("exp1/tables/main")[Experiment 1. A cell's name gives its number of thresholds.]

= Failure in every direction

On a radial shell the published level schedule stalls. The amortized arm reports only thresholds
that a level reached, so it often reports nothing. Its ILE is then that of the floor, which can
look better than a baseline that does answer.

#pictured("exp2")[Experiment 2. Numbers above the bars count seeds.]
#tabled("exp2/tables/main")[Experiment 2. † marks a median coverage of zero.]

= Three competing failure lobes

The bulk of the distribution leads toward a lobe that holds almost none of the probability. A run
is _amplified_ if the other two lobes supply a real part of the estimate, _locked_ if it never
reaches them, _collapsed_ if it reaches them often with components of negligible weight, and
_trace_ otherwise. Outcomes cluster, so a median over few seeds can jump by orders of magnitude.

#pictured("exp3")[Experiment 3. Numbers above the bars count seeds.]
#tabled("exp3/tables/main")[
  Experiment 3. The ratio is $hat(P) \/ P$; the next column leaves out runs in which a fit broke
  in every restart.
]

= A car and a pedestrian

The crosswalk has #crosswalk.d inputs. The amortized arm has an ILE of #exp4("Amortized", "ILE") from
#exp4("Amortized", "Evaluations") evaluations, and AMS #exp4("AMS", "ILE") from
#exp4("AMS", "Evaluations"). Errors are measured against our own Monte Carlo reference.

#pictured("exp4")[
  Experiment 4. Medians of the positive estimates; an open triangle marks one below the axis.
]
#tabled("exp4/tables/main")[Experiment 4.]
#tabled("exp4/tables/reference")[
  Nominal rollouts at or below each threshold. $z$ is the standardised difference of the two counts.
]

= The default estimator

The arm _Default_ above is not the paper's. It is this library's own estimator, which keeps the
idea of one run for every threshold and aims the fit at the tail instead of the bulk. It is
unbiased, has one set of settings, and gives intervals. On the crosswalk its ILE is
#exp4("Default", "ILE"). The target `benchmarks` measures it on further problems and seeds.

= Caveats

*The pooled estimator is biased low.* Later proposals were fitted to the very draws at which it
evaluates them, which raises the denominator of those draws' weights. @bias applies both
estimators to the same draws. The origin estimator is unbiased, but its rare large weights
leave its median below the truth too where few draws fail.

#tabled("exp4/tables/pooled_bias")[Experiment 4. Median ratios to the reference.] <bias>

*AMS is charged about twice what it needs.* The authors' code evaluates a particle's current state
again at every move. Charging each evaluation once changes no estimate, and brings the crosswalk's
cost from #exp4("AMS", "Evaluations") to
#entry("exp4/tables/splitting_cost", "Charged once", Arm: "AMS"). That still pays for every
configuration of the oracle. On the crosswalk AMS also has a cap on its levels, at which the last
level is forced to the target.

#tabled("exp2/tables/splitting_cost")[Experiment 2. The cost of AMS as published and charged once.]

*The code differs from the manuscript,* and we follow the code, which gave the numbers. Its fit
ignores the weights in seeding, in the starting covariances and in the choice among restarts.
Experiment 3 uses the origin estimator. The crosswalk's per-threshold arm has full covariances
and no defensive mixture, unlike the amortized arm beside it.

= Agreement with the published results <agreement>

Random streams differ, so we compare the seeds as two samples: by a Mann–Whitney rank test, or by
Fisher's exact test for counts of seeds. A figure is _doubtful_ if $p < 0.05$, which chance alone gives
about one comparison in twenty, and _differs_ if that survives Holm's correction. The table holds
each arm's main figure and every figure that does not agree; `results/agreement` holds them all.

#figure(
  grid-of(compared.filter(row => row.Figure in ("ile", "ratio") or row.Verdict != "agrees")),
  caption: [Published and reproduced figures.],
)

// include bayesnet/section.typ

= Further tables

#tabled("exp1/tables/floors")[Experiment 1 under three floors for missing estimates.]
#tabled("exp2/tables/schedule")[Experiment 2. How far the schedule got, and the pooled weights' ESS.]
#tabled("exp4/tables/schedule")[Experiment 4. How far the schedule got, and the pooled weights' ESS.]
#figure(
  grid-of(size: 7pt, {
    for name in ("exp1", "exp2", "exp3", "exp4") {
      records(name + "/tables/settings").map(row => (Experiment: name) + row)
    }
  }),
  caption: [The settings of every arm.],
)
