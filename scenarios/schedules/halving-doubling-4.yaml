# Recursive halving and doubling on four ranks: four steps, where a ring takes six.
op: all_reduce
ranks: 4
blocks: 4
steps:
  - reduce:
      - {from: 0, to: 2, blocks: 2-3}
      - {from: 1, to: 3, blocks: 2-3}
      - {from: 2, to: 0, blocks: 0-1}
      - {from: 3, to: 1, blocks: 0-1}
  - reduce:
      - {from: 0, to: 1, blocks: 1}
      - {from: 1, to: 0, blocks: 0}
      - {from: 2, to: 3, blocks: 3}
      - {from: 3, to: 2, blocks: 2}
  # Rank i now holds the sum of block i.
  - copy:
      - {from: 0, to: 1, blocks: 0}
      - {from: 1, to: 0, blocks: 1}
      - {from: 2, to: 3, blocks: 2}
      - {from: 3, to: 2, blocks: 3}
  - copy:
      - {from: 0, to: 2, blocks: 0-1}
      - {from: 1, to: 3, blocks: 0-1}
      - {from: 2, to: 0, blocks: 2-3}
      - {from: 3, to: 1, blocks: 2-3}
