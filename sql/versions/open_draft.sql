set autoinstall_known_extensions = false;
set memory_limit = '1GB';
set enable_progress_bar = false;
-- Each checkpoint compresses every table's unfinished row group again.
set checkpoint_threshold = '256MB';
-- Trying FSST on every row group costs a sixth of a write, and symbols fit a dictionary better anyway.
set disabled_compression_methods = 'fsst'
