std = "min"
read_globals = { "DissectorTable", "Proto", "ProtoExpert", "ProtoField", "Struct", "UInt64", "base", "expert" }
