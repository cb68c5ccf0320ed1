<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="38" failures="5" errors="1" skipped="21">
  <testsuite name="audit dist" timestamp="2027-01-02T07:32:16+00:00" tests="38" failures="5" errors="1" skipped="21">
    <properties>
      <property name="verdict" value="fail" />
      <property name="scope" value="export and budget failed; leakage not examined" />
      <property name="settings" value="pyproject.toml" />
      <property name="waiver" value="manifest.hashes for species_trees.json: The build rewrites it." />
    </properties>
    <testcase classname="audit.schema" name="schema.strict">
      <system-out>pass: Every JSON file is strict JSON.
species_trees.json is strict JSON.
manifest.json is strict JSON.</system-out>
    </testcase>
    <testcase classname="audit.schema" name="schema.valid">
      <system-out>pass: Every JSON file meets its published schema.
species_trees.json meets its schema.
manifest.json meets its schema.</system-out>
    </testcase>
    <testcase classname="audit.structure" name="structure.trees">
      <system-out>pass: Each exported tree is a tree.
species: 12 trees, 474 nodes.</system-out>
    </testcase>
    <testcase classname="audit.structure" name="structure.booster">
      <system-out>pass: Each booster is a whole LightGBM model.
species: LightGBM loads all of evidence/species_model.txt.</system-out>
    </testcase>
    <testcase classname="audit.manifest" name="manifest.hashes">
      <skipped message="species_trees.json: It does not match its hash: it changed after the release. Fix: Export again, rather than editing a release. Waived: The build rewrites it.">WAIVED species_trees.json
It does not match its hash: it changed after the release.
Fix: Export again, rather than editing a release.
Waived: The build rewrites it.</skipped>
    </testcase>
    <testcase classname="audit.manifest" name="manifest.models">
      <system-out>pass: The manifest lists every model in the folder, and every file that its claims need.
It lists species.</system-out>
    </testcase>
    <testcase classname="audit.manifest" name="manifest.copies">
      <skipped message="not applicable" />
    </testcase>
    <testcase classname="audit.manifest" name="manifest.others">
      <system-out>pass: No sessions, folds file or feature rows are inside the release.
No unlisted file begins as sessions, folds or feature rows do.</system-out>
    </testcase>
    <testcase classname="audit.manifest" name="manifest.columns">
      <system-out>pass: The manifest and the tree files agree on objective, trees, column count and column names.
species: 6 columns, named alike.</system-out>
    </testcase>
    <testcase classname="audit.parity" name="parity.equivalence">
      <failure message="species_trees.json, tree 0, node 20: The node is the leaf -1.258 here and the leaf -1.257575067978742 in the booster. A row that reaches it scores [-1.5246362186817506, -1.5199662844018333, -0.38381372253620316] in LightGBM and [-1.526, -1.521, -0.383] from this file. 169 of 183 thresholds and 243 of 243 leaves differ, and each is the booster's rounded to 3 digits after the point. What decides it: island = -1.0, body_mass = 5090.500000000002. Fix: Export again, writing numbers as doubles with all 17 digits.">FAIL species_trees.json, tree 0, node 20
The node is the leaf -1.258 here and the leaf -1.257575067978742 in the booster.
A row that reaches it scores [-1.5246362186817506, -1.5199662844018333, -0.38381372253620316] in LightGBM and [-1.526, -1.521, -0.383] from this file.
169 of 183 thresholds and 243 of 243 leaves differ, and each is the booster's rounded to 3 digits after the point.
What decides it: island = -1.0, body_mass = 5090.500000000002.
Fix: Export again, writing numbers as doubles with all 17 digits.</failure>
    </testcase>
    <testcase classname="audit.parity" name="parity.objective">
      <system-out>pass: The export has the booster's classes and link.
species: softmax, 3 outputs.</system-out>
    </testcase>
    <testcase classname="audit.parity" name="parity.columns">
      <system-out>pass: The export has the booster's columns, and its names for features, categories and classes.
species: 6 columns, named alike.</system-out>
    </testcase>
    <testcase classname="audit.parity" name="parity.rounding">
      <skipped message="Its thresholds and inputs are doubles.">Its thresholds and inputs are doubles.</skipped>
    </testcase>
    <testcase classname="audit.parity" name="parity.edges">
      <skipped message="The other parity and replay rules cover these inputs too.">The other parity and replay rules cover these inputs too.</skipped>
    </testcase>
    <testcase classname="audit.replay" name="replay.whole">
      <failure message="species_trees.json: A row for species scores [-1.5269539117880906, -0.675846928289691, -1.3804156225020274] in LightGBM and [-1.4209999999999998, -0.672, -1.3790000000000002] in the walker. 400 of 400 rows differ; max|delta| = 0.647. The walker follows the file, so the trees are at fault. Fix: Export the model again. parity.equivalence names the node.">FAIL species_trees.json
A row for species scores [-1.5269539117880906, -0.675846928289691, -1.3804156225020274] in LightGBM and [-1.4209999999999998, -0.672, -1.3790000000000002] in the walker.
400 of 400 rows differ; max|delta| = 0.647.
The walker follows the file, so the trees are at fault.
Fix: Export the model again. parity.equivalence names the node.</failure>
    </testcase>
    <testcase classname="audit.replay" name="replay.leaves">
      <failure message="species_trees.json: A row for species scores [-0.5196733911454892, -1.5042472257280175, -1.3819923319664593] in LightGBM and [-0.577, -1.3920000000000001, -1.3820000000000001] in the walker. 147 of 147 rows differ; max|delta| = 0.647. The walker follows the file, so the trees are at fault. Fix: Export the model again. parity.equivalence names the node.">FAIL species_trees.json
A row for species scores [-0.5196733911454892, -1.5042472257280175, -1.3819923319664593] in LightGBM and [-0.577, -1.3920000000000001, -1.3820000000000001] in the walker.
147 of 147 rows differ; max|delta| = 0.647.
The walker follows the file, so the trees are at fault.
Fix: Export the model again. parity.equivalence names the node.</failure>
    </testcase>
    <testcase classname="audit.replay" name="replay.rows">
      <failure message="species_trees.json: 120 of your 120 rows score differently in the walker, by up to 0.00163: 0, 1, 2, 3, 4 and 115 more. Fix: Mend what parity and the other replay rules found.">FAIL species_trees.json
120 of your 120 rows score differently in the walker, by up to 0.00163: 0, 1, 2, 3, 4 and 115 more.
Fix: Mend what parity and the other replay rules found.</failure>
    </testcase>
    <testcase classname="audit.replay" name="replay.interface">
      <error message="The walker's other functions were not tried, since the scores of species are wrong. Mend that first.">The walker's other functions were not tried, since the scores of species are wrong. Mend that first.</error>
    </testcase>
    <testcase classname="audit.property" name="property.weights">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.property" name="property.deltas">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.property" name="property.totals">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.property" name="property.grids">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.leakage" name="leakage.overlap">
      <skipped message="There is no folds file; --folds gives one.">There is no folds file; --folds gives one.</skipped>
    </testcase>
    <testcase classname="audit.leakage" name="leakage.holdout">
      <skipped message="There is no folds file; --folds gives one.">There is no folds file; --folds gives one.</skipped>
    </testcase>
    <testcase classname="audit.leakage" name="leakage.repeats">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.leakage" name="leakage.grids">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.provenance" name="provenance.sessions">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.provenance" name="provenance.folds">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.provenance" name="provenance.grids">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.provenance" name="provenance.boosters">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.provenance" name="provenance.scores">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.provenance" name="provenance.verification">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
    <testcase classname="audit.skew" name="skew.scores">
      <skipped message="No --served-rows were given.">No --served-rows were given.</skipped>
    </testcase>
    <testcase classname="audit.budget" name="budget.size">
      <skipped message="No limit on size is set.">No limit on size is set.</skipped>
    </testcase>
    <testcase classname="audit.budget" name="budget.scores">
      <system-out>pass: Each model beats predicting the average, and its scores are within any limits that are set.
species: scored on your 120 rows.
No limit on scores is set.</system-out>
    </testcase>
    <testcase classname="audit.budget" name="budget.baseline">
      <failure message="evidence/species_model.txt: On your rows species is worse than the baseline, beyond chance: log loss went from 0.3364 to 0.6522. Fix: Look at what changed in the data or settings.">FAIL evidence/species_model.txt
On your rows species is worse than the baseline, beyond chance: log loss went from 0.3364 to 0.6522.
Fix: Look at what changed in the data or settings.</failure>
    </testcase>
    <testcase classname="audit.budget" name="budget.speed">
      <system-out>pass: Each model scores a row within 10 ms in warm V8.
species: 0.0054 ms a row.
species: 0.012 ms a row.</system-out>
    </testcase>
    <testcase classname="audit.budget" name="budget.disclosure">
      <skipped message="This is for the colour survey, and the folder has neither grids nor a training record.">This is for the colour survey, and the folder has neither grids nor a training record.</skipped>
    </testcase>
  </testsuite>
</testsuites>
