//! P4Runtime's six methods.

use std::convert::Infallible;
use std::future::ready;

use planecrypt_protocol::bundle::API_VERSION_SUFFIX;
use planecrypt_protocol::proto::p4runtime::*;
use planecrypt_protocol::proto::rpc::{self, Empty};
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::body::Body;
use tonic::codegen::http;
use tonic::server::Grpc;
use tonic::{Code, Request, Response, Status, Streaming};
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::device::Device;
use crate::shared::{Shared, State};

const API_VERSION: &str = "1.4.1";
const MAX_REQUEST_BYTES: usize = 64 << 20;
/// Keeps a reply under the 4 MiB that clients take by default.
const ENTITIES_IN_A_REPLY: usize = 2000;
/// The most that wait, on their way to a controller or from it.
const WAITING_MESSAGES: usize = 1024;

pub async fn route(
    shared: Shared,
    request: http::Request<Body>,
) -> Result<http::Response<Body>, Infallible> {
    let path = request.uri().path().to_owned();
    Ok(match &*path {
        WRITE => answer(request, |it| Ok(vec![shared.write(it)?])).await,
        READ => answer_in_part(request, |it| shared.read(it)).await,
        SET_PIPELINE => answer(request, |it| Ok(vec![shared.set_pipeline(it)?])).await,
        GET_PIPELINE => answer(request, |it| Ok(vec![shared.get_pipeline(it)?])).await,
        CAPABILITIES => {
            let version = || Capabilities {
                p4runtime_api_version: format!("{API_VERSION}{API_VERSION_SUFFIX}"),
            };
            answer(request, |Empty {}| Ok(vec![version()])).await
        }
        STREAM => {
            let method = service_fn(|it: Request<_>| {
                ready(Ok(Response::new(shared.stream(it.into_inner()))))
            });
            Grpc::new(ProstCodec::default())
                .streaming(method, request)
                .await
        }
        _ => Status::unimplemented("this switch speaks P4Runtime").into_http(),
    })
}

/// Serves a method that takes one message.
pub async fn answer<Q, R>(
    request: http::Request<Body>,
    method: impl Fn(Q) -> Result<Vec<R>, Status>,
) -> http::Response<Body>
where
    Q: Message + Default + 'static,
    R: Message + 'static,
{
    answer_in_part(request, |it| Ok(method(it)?.into_iter().map(Ok).collect())).await
}

/// Like [`answer`], for a method whose replies may be followed by an error.
async fn answer_in_part<Q, R>(
    request: http::Request<Body>,
    method: impl Fn(Q) -> Result<Vec<Result<R, Status>>, Status>,
) -> http::Response<Body>
where
    Q: Message + Default + 'static,
    R: Message + 'static,
{
    let reply = |replies| Response::new(tokio_stream::iter(replies));
    let method = service_fn(|it: Request<Q>| ready(method(it.into_inner()).map(reply)));
    let mut grpc =
        Grpc::new(ProstCodec::<R, Q>::default()).max_decoding_message_size(MAX_REQUEST_BYTES);
    grpc.server_streaming(method, request).await
}

/// Succeeds, or lists what became of every part of a batch.
pub fn batch_result(verdicts: Vec<Result<(), Status>>) -> Result<Empty, Status> {
    if verdicts.iter().all(Result::is_ok) {
        return Ok(Empty {});
    }
    let detail = |verdict: Result<(), Status>| {
        let status = verdict.err().unwrap_or_else(|| Status::ok(""));
        let error = rpc::Error {
            canonical_code: status.code() as i32,
            message: status.message().to_owned(),
        };
        rpc::Any {
            type_url: "type.googleapis.com/p4.v1.Error".into(),
            value: error.encode_to_vec(),
        }
    };
    let message = "part of the batch failed";
    let details = verdicts.into_iter().map(detail).collect();
    let status = rpc::Status {
        code: Code::Unknown as i32,
        message: message.into(),
        details,
    };
    Err(Status::with_details(
        Code::Unknown,
        message,
        status.encode_to_vec().into(),
    ))
}

impl State {
    fn device(&mut self) -> Result<&mut Device, Status> {
        self.device.as_mut().ok_or_else(|| {
            Status::failed_precondition("No forwarding pipeline config set for this device")
        })
    }
}

impl Shared {
    fn check_device(&self, id: u64) -> Result<(), Status> {
        let other = || Status::not_found(format!("this is device {}, not {id}", self.device_id));
        (id == self.device_id).then_some(()).ok_or_else(other)
    }

    fn write(&self, request: WriteRequest) -> Result<Empty, Status> {
        self.check_device(request.device_id)?;
        let mut state = self.lock();
        state
            .arbiter
            .authorise(&request.role, request.election_id)?;
        let device = state.device()?;
        if request.atomicity != 0 {
            return Err(Status::unimplemented(
                "the only atomicity is CONTINUE_ON_ERROR",
            ));
        }
        batch_result(
            request
                .updates
                .iter()
                .map(|update| device.write(update))
                .collect(),
        )
    }

    fn read(&self, request: ReadRequest) -> Result<Vec<Result<ReadResponse, Status>>, Status> {
        self.check_device(request.device_id)?;
        let mut state = self.lock();
        let device = state.device()?;
        let (mut replies, mut verdicts) = (Vec::new(), Vec::new());
        for wanted in &request.entities {
            verdicts.push(device.read(wanted).map(|found| {
                let reply = |some: &[Entity]| {
                    Ok(ReadResponse {
                        entities: some.to_vec(),
                    })
                };
                replies.extend(found.chunks(ENTITIES_IN_A_REPLY).map(reply));
            }));
        }
        replies.extend(batch_result(verdicts).err().map(Err));
        Ok(replies)
    }

    fn set_pipeline(&self, request: SetPipeline) -> Result<Empty, Status> {
        self.check_device(request.device_id)?;
        let mut state = self.lock();
        state
            .arbiter
            .authorise(&request.role, request.election_id)?;
        if ![VERIFY, VERIFY_AND_COMMIT].contains(&request.action) {
            return Err(Status::unimplemented(
                "the only actions are VERIFY and VERIFY_AND_COMMIT",
            ));
        }
        let device =
            Device::new(request.config.unwrap_or_default()).map_err(Status::invalid_argument)?;
        if request.action == VERIFY_AND_COMMIT {
            state.device = Some(device);
        }
        Ok(Empty {})
    }

    fn get_pipeline(&self, request: GetPipeline) -> Result<GotPipeline, Status> {
        self.check_device(request.device_id)?;
        let Some(mut config) = self.lock().device.as_ref().map(|it| it.pipeline.clone()) else {
            return Ok(GotPipeline { config: None });
        };
        if ![ALL, P4INFO_AND_COOKIE].contains(&request.response_type) {
            config.p4info.clear();
        }
        if ![ALL, DEVICE_CONFIG_AND_COOKIE].contains(&request.response_type) {
            config.p4_device_config.clear();
        }
        Ok(GotPipeline {
            config: Some(config),
        })
    }

    fn packet_out(&self, stream: u64, packet: Vec<u8>) {
        let mut state = self.lock();
        if state.arbiter.primary() == Some(stream) && state.packets.len() < WAITING_MESSAGES {
            state.packets.push(packet);
            self.doorbell.wake();
        }
    }

    fn stream(
        &self,
        mut requests: Streaming<StreamMessage>,
    ) -> ReceiverStream<Result<StreamMessage, Status>> {
        let (outbox, replies) = mpsc::channel(WAITING_MESSAGES);
        let (shared, stream) = (self.clone(), self.lock().arbiter.admit());
        tokio::spawn(async move {
            while let Ok(Some(request)) = requests.message().await {
                let result = match (request.arbitration, request.packet) {
                    (Some(bid), _) => shared
                        .check_device(bid.device_id)
                        .and_then(|()| shared.lock().arbiter.bid(stream, &outbox, bid)),
                    (_, Some(packet)) => {
                        shared.packet_out(stream, packet.payload);
                        Ok(())
                    }
                    _ => Err(Status::unimplemented(
                        "the simulator's stream is only for arbitration and packets",
                    )),
                };
                if let Err(status) = result {
                    let _ = outbox.try_send(Err(status));
                    break;
                }
            }
            shared.lock().arbiter.leave(stream, shared.device_id);
        });
        ReceiverStream::new(replies)
    }
}
