//! Holds our declarations to the protocols' own definitions, as `protoc` reads them.

use std::collections::HashMap;
use std::process::Command;

use planecrypt_testkit::{program, skip};
use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FileDescriptorSet};

use super::{bfrt, number, p4info, p4runtime, padded, rpc, shortest};

/// The messages that a struct stands for; then each field's name, number and encoding.
pub type Declared = (&'static str, &'static [(&'static str, i32, &'static str)]);

/// The real messages, enum values and methods, by their full names.
#[derive(Default)]
struct Definitions {
    messages: HashMap<String, DescriptorProto>,
    values: HashMap<String, i32>,
    methods: Vec<String>,
}

impl Definitions {
    fn read() -> Option<Self> {
        let Some(folder) = std::env::var_os("PLANECRYPT_PROTOCOLS") else {
            skip("PLANECRYPT_PROTOCOLS names no folder of .proto files");
            return None;
        };
        let protoc = program("protoc")?;
        let output = Command::new(protoc)
            .args(["-o/dev/stdout", "--include_imports"])
            .args(["p4/v1/p4runtime.proto", "bfruntime.proto"])
            .current_dir(folder)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let mut all = Self::default();
        for file in FileDescriptorSet::decode(&*output.stdout).unwrap().file {
            all.add(file.package(), &file.message_type);
            for service in &file.service {
                let prefix = format!("/{}.{}/", file.package(), service.name());
                all.methods
                    .extend(service.method.iter().map(|it| prefix.clone() + it.name()));
            }
        }
        Some(all)
    }

    fn add(&mut self, scope: &str, messages: &[DescriptorProto]) {
        for message in messages {
            let name = format!("{scope}.{}", message.name());
            self.add(&name, &message.nested_type);
            for value in message.enum_type.iter().flat_map(|it| &it.value) {
                self.values
                    .insert(format!("{name}.{}", value.name()), value.number());
            }
            self.messages.insert(name, message.clone());
        }
    }
}

#[test]
fn every_field_has_the_number_and_type_that_its_protocol_gives_it() {
    let Some(real) = Definitions::read() else {
        return;
    };
    for (names, fields) in [
        rpc::DECLARED,
        p4info::DECLARED,
        p4runtime::DECLARED,
        bfrt::DECLARED,
    ]
    .concat()
    {
        for name in names.split(' ') {
            let message = &real.messages[name];
            for (field, tag, how) in fields {
                let place = format!("{name}.{field}");
                let found = message
                    .field
                    .iter()
                    .find(|it| it.number() == *tag)
                    .expect(&place);
                assert_eq!(found.name(), field.trim_start_matches("r#"), "{place}");
                let kind = match found.r#type() {
                    Type::Enum => "int32".to_owned(),
                    _ if *field == "p4info" => "bytes".to_owned(),
                    other => other.as_str_name()["TYPE_".len()..].to_lowercase(),
                };
                assert_eq!(how.split(',').next(), Some(&*kind), "{place}");
                assert_eq!(
                    how.ends_with("repeated"),
                    found.label() == Label::Repeated,
                    "{place}"
                );
            }
        }
    }
}

#[test]
fn every_method_and_enum_value_is_its_protocol_s() {
    let Some(real) = Definitions::read() else {
        return;
    };
    macro_rules! check {
        ($module:ident: $($scope:literal => $($value:ident)*),*; $($method:ident)*) => {
            $($(assert_eq!(real.values[concat!($scope, ".", stringify!($value))], $module::$value);)*)*
            $(assert!(real.methods.iter().any(|it| it == $module::$method), "{}", $module::$method);)*
        };
    }
    check!(p4info: "p4.config.v1.MatchField" => EXACT LPM TERNARY RANGE OPTIONAL;);
    check!(p4runtime:
        "p4.v1.Update" => INSERT MODIFY DELETE,
        "p4.v1.SetForwardingPipelineConfigRequest" => VERIFY VERIFY_AND_COMMIT,
        "p4.v1.GetForwardingPipelineConfigRequest" => ALL P4INFO_AND_COOKIE DEVICE_CONFIG_AND_COOKIE;
        WRITE READ SET_PIPELINE GET_PIPELINE STREAM CAPABILITIES);
    check!(bfrt:
        "bfrt_proto.Update" => INSERT MODIFY DELETE,
        "bfrt_proto.SetForwardingPipelineConfigRequest" => VERIFY_AND_WARM_INIT_BEGIN_AND_END;
        WRITE READ SET_PIPELINE GET_PIPELINE STREAM);
}

#[test]
fn numbers_take_the_form_of_each_protocol() {
    assert_eq!((shortest(0), shortest(256)), (vec![0], vec![1, 0]));
    assert_eq!(padded(1, 9), [0, 1]);
    assert_eq!(number(&padded(u128::MAX, 136)), Some(u128::MAX));
    assert_eq!((number(&[]), number(&[1; 17])), (None, None));
}
