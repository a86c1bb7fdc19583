"""What boosting minimises and what it measures, a family a file. It may import `_model`.

Every result has the same bits for any threads, vector path and sharding.
"""
