"""The verbs past memory and past one machine. A job is cut into tiles, each an ordinary call of the engine.

job           the front: a call that runs in blocks, and where its result goes
index         an index over rows that stay where they are stored
sources/      files, memory maps and Dask collections, read a run of rows at a time
pieces        cutting and joining such runs
learning      a pipeline learnt from a source, equal to the one learnt in memory
blocks        a side of a job as blocks of prepared rows, and the tiles where two sides meet
searches      neighbors and pairs, a band of rows at a time
matrices      matrices, a tile at a time
matrix_files  matrices written to .npy, Zarr, text or Parquet
backing       a matrix's values read back from text or Parquet
disk          free space, and the pages of memory maps
tasks         work described once, and run in this process
cluster       the same work run by Dask
"""
