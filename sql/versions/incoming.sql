select {columns} from (select {typed_columns} from new_rows) where {scope}
