update runs set status = ?, error = ? where run_id = ?
