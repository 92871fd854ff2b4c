seed: 1
costs:
  false_positive: 200
  false_negative: 3000
data:
  path: input/biopsies.csv
  sha256: 2489ef5e10382836dc800f97b8434b61e2dfbd043dd988a05c22e17dd9a58530
split_sha256: 95fa218ad0c795a40c596ab9c82a9eae0ee848d9e6bdc9b89429993b7e457cc8
