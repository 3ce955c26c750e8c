"""A coordinator and its shard servers, to test and to try by hand."""
