//! gRPC's rich errors, in which both protocols report each update of a batch.

messages! {
    Status = "google.rpc.Status" {
        code: i32 = 1 (int32),
        message: String = 2 (string),
        details: Vec<Any> = 3 (message, repeated),
    }
    Any = "google.protobuf.Any" {
        type_url: String = 1 (string),
        value: Vec<u8> = 2 (bytes),
    }
    Error = "p4.v1.Error bfrt_proto.Error" {
        canonical_code: i32 = 1 (int32),
        message: String = 2 (string),
    }
    Empty = "p4.v1.WriteResponse p4.v1.CapabilitiesRequest bfrt_proto.StreamMessageRequest" {}
}
