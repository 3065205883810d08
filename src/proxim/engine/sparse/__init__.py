"""The same formulas on sparse rows.

comparison  the front, which picks among the kernels below and cuts their work into blocks
planning    a plan rewritten for sparse rows
splitting   a plan's sums as each row's own totals plus sums over the columns that both rows store
merging     the formula for one pair, by a merge join; and what depends on one row alone
postings    the inverted index
scanning    the kernel for all pairs, on the inverted index; the same bits as `merging`
searching   the choice, by cost, between a scan and a filtered search
candidates  the kernels for searches that can pass over pairs which share too little
intervals   the range of a formula's last step, from the ranges of its inputs
filters     which pairs a search may pass over: prefix and size filters, and pairs that share nothing
ranks       ranks within rows that leave zeros at zero
storage     between sparse and dense rows
"""
