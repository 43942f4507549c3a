format_version: 3
title: From FCE's exam scripts to other people's English
notes:
  - Each model learns the FCE scripts of its column's L1s, or all 14 L1s where its row says so.
  - Choose settings on VOICE and PELIC. The other columns are for reporting only.
  - REALEC and NICT JLE have one L1 each. There the model always chooses among all 14, and only its accuracy means anything.
  - The column Europarl has the members' own English. Its L1s were derived from their countries, and the record is edited.
metrics: [macro_f1, accuracy, confidence]

defaults:
  train: {corpus: fce, min_authors: 60, split: all}

columns:
  - name: VOICE
    test:
      corpus: voice
      labels: [French, German, Italian, Polish, Spanish]
      join_authors: true
      min_words: 200
      first_words: 1500
  - name: PELIC
    test: {corpus: pelic, labels: [Chinese, Korean], drop_duplicates: true, min_words: 50, split: all}
  - {name: REALEC, test: realec, all_labels: true}
  - {name: NICT JLE, test: nict-jle, all_labels: true}
  - name: MICUSP
    test: {corpus: micusp, labels: [Chinese, Korean, Russian, Spanish]}
  - name: Europarl
    test:
      corpus: europarl
      data_config: own-english
      labels: [German, Greek, Italian, Polish, Portuguese, Spanish]

rows:
  - {name: default}
  - &shifted {name: shifted, target: test, adapt: shift}
  - {name: self-trained, target: test, adapt: self-train}
  - {name: matched to an even mix, target: test, adapt: match}
  - {name: Europarl as extra data, extra: europarl}
  - {<<: *shifted, name: "Europarl as extra data, shifted", extra: europarl}
  - {name: imitations as extra data, extra: imitated}
  - {name: best, method: best}

  - {name: 14 L1s, all_labels: true}
  - {<<: *shifted, name: "14 L1s, shifted", all_labels: true, against: 14 L1s}
  - {name: "14 L1s, imitations as extra data", all_labels: true, extra: imitated, against: 14 L1s}

  - {name: curly quotes, retype: curly}
  - {name: wrapped lines, retype: wrapped}
  - {name: HTML, retype: html}
  - {name: a heading, retype: heading}
  - {name: capitals, retype: capitals}
  - {name: tokenised, retype: tokenised}

  - {<<: *shifted, name: "shifted, curly quotes", retype: curly, against: shifted}
  - {<<: *shifted, name: "shifted, wrapped lines", retype: wrapped, against: shifted}
  - {<<: *shifted, name: "shifted, HTML", retype: html, against: shifted}
  - {<<: *shifted, name: "shifted, a heading", retype: heading, against: shifted}
  - {<<: *shifted, name: "shifted, capitals", retype: capitals, against: shifted}
  - {<<: *shifted, name: "shifted, tokenised", retype: tokenised, against: shifted}

  - &kept {name: typography kept, typography: kept}
  - {<<: *kept, name: "kept, matched", target: test, adapt: match, against: typography kept}
  - {<<: *kept, name: "kept, curly quotes", retype: curly, against: typography kept}
  - {<<: *kept, name: "kept, wrapped lines", retype: wrapped, against: typography kept}
  - {<<: *kept, name: "kept, HTML", retype: html, against: typography kept}
  - {<<: *kept, name: "kept, a heading", retype: heading, against: typography kept}
  - {<<: *kept, name: "kept, capitals", retype: capitals, against: typography kept}
  - {<<: *kept, name: "kept, tokenised", retype: tokenised, against: typography kept}
