"""The verbs. They are thin: options are read, rows go through a pipeline, and the engine fills a result.

verbs       the functions; each fits an index and asks it
index       the fitted reference rows, with every verb as a method
options     what every verb takes
pipeline    from a table to rows that the engine can measure
job         one call's work and its warning
shortcut    a lone pair of plain rows, without an index
counting    the 2x2 table
explaining  one pair, column by column
shares      each column's share of a value
defining    users' own measures
listing     the catalogue for readers
storage     which rows and results lie outside memory
large/      the verbs on those, and on a cluster
"""
