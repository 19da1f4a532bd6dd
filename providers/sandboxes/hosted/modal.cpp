// Modal's own gRPC protocol, which its vendor does not support for direct use.

#include <cmath>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/sandboxes/hosted/allow_list.hpp"
#include "providers/sandboxes/hosted/grpc.hpp"
#include "providers/sandboxes/hosted/modal_tasks.hpp"
#include "providers/sandboxes/hosted/profile_traits.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"
#include "providers/sandboxes/hosted/request_fields.hpp"
#include "providers/sandboxes/hosted/urls.hpp"

namespace troupe::core::hosted {
namespace {

constexpr std::string_view modal_app = "troupe";
/// Nothing extends a sandbox's lifetime. The idle limit is what ends a sandbox
/// sooner.
constexpr std::chrono::seconds modal_lifetime = std::chrono::hours{24};

client modal_api(const vendor_context& context) {
  auto named = context.variables.first_of({"MODAL_SERVER_URL"});
  named = named.substr(0, named.find(',')); // The others are fallbacks.
  const auto origin = grpc_origin(named.empty() ? "api.modal.com" : named);
  auto api = context.api(
      origin + "/modal.client.ModalClient",
      {"x-modal-token-id: " + context.variables.first_of({"MODAL_TOKEN_ID"}),
       "x-modal-token-secret: " +
           context.variables.first_of({"MODAL_TOKEN_SECRET"}),
       "x-modal-host: " + host_of_url(origin),
       // Modal has no client type but those of its own SDKs. These are the Go
       // SDK's values, with troupe's name as build metadata.
       "x-modal-client-type: 9", "x-modal-client-version: 1.0.0",
       "x-modal-libmodal-version: modal-go/0.11.1+troupe"});
  api.judge = modal_error;
  return api;
}

proto modal_tag(std::string_view name, std::string_view text) {
  return proto{}.text(/*tag_name*/ 1, name).text(/*tag_value*/ 2, text);
}

proto modal_resources(const sandbox_settings& settings) {
  proto resources;
  if (const auto size = settings.memory_mb)
    resources.number(/*memory_mb*/ 2, *size).number(/*memory_mb_max*/ 5, *size);
  if (settings.cpu) {
    const auto share =
        static_cast<std::uint64_t>(std::ceil(*settings.cpu * 1000));
    resources.number(/*milli_cpu*/ 3, share).number(/*milli_cpu_max*/ 7, share);
  }
  return resources;
}

outcome<std::string> id_in(const proto_fields& answer) {
  if (answer.text(1).empty())
    return api_failure(api_error_kind::unsure, "its reply names nothing");
  return answer.text(1);
}

/// Reads a `GenericResult`. Returns false while the build goes on.
outcome<bool> is_built(const proto_fields& result) {
  constexpr int succeeded = 1;
  const auto status = result.number(/*status*/ 1);
  if (status > succeeded)
    return api_failure(api_error_kind::refused,
                       "the image could not be built: " +
                           excerpt(result.text(/*exception*/ 2), 400));
  return status == succeeded;
}

class modal_vendor final : public vendor {
public:
  explicit modal_vendor(const vendor_context& context)
      : context_(context), api_(modal_api(context)),
        environment_(context.variables.first_of({"MODAL_ENVIRONMENT"})) {}

  outcome<void> prepare(const create_request& wanted) override {
    return find_app(/*CREATE_IF_MISSING*/ 1)
        .and_then([&] { return request_image(wanted.settings); })
        .and_then([&](bool built) { return built ? true : await_image(); })
        .and_then([](bool built) -> outcome<void> {
          if (!built)
            return api_failure(api_error_kind::refused,
                               "the image took too long to build");
          return {};
        });
  }

  outcome<std::string> create(const create_request& wanted) override {
    const bool online = wanted.settings.network.value_or(true);
    const allow_list list{wanted.settings};
    proto access;
    access.number(1, online         ? /*OPEN*/ 1
                     : list.empty() ? /*BLOCKED*/ 2
                                    : /*ALLOWLIST*/ 3);
    for (const auto& range : list.ranges)
      access.text(/*allowed_cidrs*/ 2, range);
    for (const auto& name : list.names)
      access.text(/*allowed_domains*/ 3, name);
    const auto definition =
        proto{} // The loop keeps `pkill sleep` from ending the sandbox.
            .text(/*entrypoint_args*/ 1, "sh")
            .text(1, "-c")
            .text(1, "while :; do sleep 3600; done")
            .text(/*image_id*/ 3, image_)
            .part(/*resources*/ 5, modal_resources(wanted.settings))
            .number(/*timeout_secs*/ 7, modal_lifetime.count())
            .part(/*network_access*/ 22, access)
            .text(/*name*/ 30, wanted.label)
            .number(/*idle_timeout_secs*/ 33, wanted.life.count());
    return call("SandboxCreateV2",
                proto{}
                    .text(/*app_id*/ 1, app_)
                    .part(/*definition*/ 2, definition)
                    .part(/*tags*/ 4, modal_tag(owner_tag, wanted.owner))
                    .part(4, modal_tag(label_tag, wanted.label)))
        .and_then(id_in);
  }

  outcome<bool> attach(const std::string& id) override {
    id_ = id;
    const auto answer =
        call("SandboxGetTaskIdV2", proto{}.text(/*sandbox_id*/ 1, id));
    if (!answer)
      return api_failure(answer.error());
    if (const auto end = answer->part(/*task_result*/ 2);
        end.number(/*status*/ 1) != 0) {
      const auto said = excerpt(end.text(/*exception*/ 2), 400);
      return api_failure(api_error_kind::gone,
                         said.empty() ? "it has ended" : said);
    }
    task_.id = answer->text(/*task_id*/ 1);
    return !task_.id.empty();
  }

  outcome<execution> run(const std::string& script) override {
    return task_.run({"sh", "-c", script});
  }

  /// The file is written under another name first, since an abandoned attempt
  /// may still be running.
  outcome<void> upload(const std::string& path,
                       const std::string& text) override {
    const auto script = text.empty()
                            ? R"(: >"$0")"
                            : R"(cat >"$0.$$" && exec mv -f -- "$0.$$" "$0")";
    return task_.run({"sh", "-c", script, path}, text)
        .and_then([](const execution& done) -> outcome<void> {
          if (done.status != 0)
            return api_failure(api_error_kind::refused,
                               excerpt(trim(done.err), 400));
          return {};
        });
  }

  /// Any command starts the idle limit anew.
  outcome<void> renew(std::chrono::seconds) override {
    return task_.run({"true"}).map([](const execution&) {});
  }

  outcome<page> list(const std::string& owner,
                     const std::string& cursor) override {
    if (const auto found = find_app(/*only look*/ 0); !found)
      return met(found, api_error_kind::gone) ? outcome<page>{}
                                              : api_failure(found.error());
    return call("SandboxListV2",
                proto{}
                    .text(/*app_id*/ 1, app_)
                    .float64(/*before_timestamp*/ 2,
                             to_number(cursor).value_or(0))
                    .text(/*environment_name*/ 3, environment_)
                    .part(/*tags*/ 5, modal_tag(owner_tag, owner)))
        .map([](const proto_fields& answer) {
          page found;
          for (const auto& each : answer.parts(/*sandboxes*/ 1)) {
            found.sandboxes.push_back(
                {each.text(/*id*/ 1), each.text(/*name*/ 7)});
            found.next = fmt::format("{}", each.real(/*created_at*/ 3));
          }
          return found;
        });
  }

  outcome<std::string> named(const std::string& label) override {
    return call("SandboxGetFromNameV2",
                proto{}
                    .text(/*sandbox_name*/ 1, label)
                    .text(/*environment_name*/ 2, environment_)
                    .text(/*app_name*/ 3, modal_app))
        .and_then(id_in);
  }

  outcome<void> remove(const std::string& id) override {
    return call("SandboxTerminateV2", proto{}.text(/*sandbox_id*/ 1, id))
        .map([](const proto_fields&) {});
  }

private:
  /// The calls about sandboxes need a token as well as the key.
  outcome<proto_fields> call(std::string_view method, const proto& request) {
    return signed_in_.use(
        [&](const client& api) { return grpc_call(api, method, request); });
  }

  outcome<client> sign_in() const {
    return grpc_call(api_, "AuthTokenGet", {})
        .and_then([](const proto_fields& answer) {
          return header_with("x-modal-auth-token: ", answer.text(/*token*/ 1));
        })
        .map([&](const std::string& header) {
          auto api = api_;
          api.headers.push_back(header);
          return api;
        });
  }

  outcome<client> find_router() {
    const auto access = call("SandboxGetCommandRouterAccess",
                             proto{}.text(/*sandbox_id*/ 1, id_));
    if (!access)
      return api_failure(access.error());
    const auto origin = grpc_origin(access->text(/*url*/ 2));
    if (!may_carry_keys(origin, api_.address))
      return api_failure(api_error_kind::refused,
                         "its router is not reached over TLS");
    return header_with("authorization: Bearer ", access->text(/*jwt*/ 1))
        .map([&](const std::string& header) {
          auto api = context_.api(
              origin + "/modal.task_command_router.TaskCommandRouter",
              {header});
          api.judge = modal_error;
          return api;
        });
  }

  outcome<void> find_app(unsigned creation) {
    if (!app_.empty())
      return {};
    return grpc_call(api_, "AppGetOrCreate",
                     proto{}
                         .text(/*app_name*/ 1, modal_app)
                         .text(/*environment_name*/ 2, environment_)
                         .number(/*object_creation_type*/ 3, creation))
        .and_then(id_in)
        .map([&](const std::string& id) { app_ = id; });
  }

  /// Returns whether the image is built already.
  outcome<bool> request_image(const sandbox_settings& settings) {
    const auto environment_info = grpc_call(
        api_, "EnvironmentGetOrCreate", proto{}.text(/*name*/ 1, environment_));
    if (!environment_info)
      return api_failure(environment_info.error());
    const auto recipe =
        proto{}
            .text(/*dockerfile_commands*/ 6,
                  "FROM " + settings.image.value_or(std::string{default_image}))
            .text(6, "ENTRYPOINT []");
    const auto builder = environment_info->part(/*metadata*/ 2)
                             .part(/*settings*/ 2)
                             .text(/*image_builder_version*/ 1);
    return grpc_call(
               api_, "ImageGetOrCreate",
               proto{}
                   .part(/*image*/ 2, recipe)
                   .text(/*app_id*/ 4, app_)
                   .number(/*force_build*/ 7, settings.pull == true ? 1 : 0)
                   .number(/*namespace*/ 8, /*WORKSPACE*/ 1)
                   .text(/*builder_version*/ 9, builder))
        .and_then([&](const proto_fields& answer) {
          image_ = answer.text(/*image_id*/ 1);
          return is_built(answer.part(/*result*/ 2));
        });
  }

  outcome<bool> await_image() const {
    const auto request = grpc_request(
        api_, "ImageJoinStreaming",
        proto{}.text(/*image_id*/ 1, image_).float32(/*timeout*/ 2, 55));
    const auto join = [&] {
      outcome<bool> built = false;
      return grpc_stream(api_, request,
                         [&](const proto_fields& update) {
                           built = is_built(update.part(/*result*/ 1));
                           return !built.value_or(true);
                         })
          .and_then([&](const reply&) { return built; });
    };
    return poll_until(join, std::chrono::minutes{30}, api_.stop);
  }

  vendor_context context_;
  client api_;
  std::string environment_;
  std::string app_;
  std::string image_;
  std::string id_;
  token_cache signed_in_{[this] { return sign_in(); }};
  token_cache router_{[this] { return find_router(); }};
  modal_task task_{{}, router_, context_.stop};
};

std::vector<objection> modal_objections(const sandbox_settings& settings) {
  std::vector<objection> all;
  allow_list{settings}.object_to_ports(all);
  if (settings.image &&
      settings.image->find_first_of(" \t\r\n\\") != std::string::npos)
    all.push_back({"image", "name one image of a public registry"});
  if (settings.cpu.value_or(1) < 0.125)
    all.push_back({"cpu", "Modal gives at least 0.125"});
  if (settings.memory_mb.value_or(128) < 128)
    all.push_back({"memory_mb", "Modal gives at least 128"});
  return all;
}

} // namespace

profile modal_profile() {
  return {
      .traits = {.name = "modal",
                 .place = "a container hosted by Modal (experimental)",
                 .protection = protection_by("Modal"),
                 .keys = image_keys_and({"network"}),
                 .abilities = {ability::lists_hosts},
                 .objections = modal_objections},
      .title = "Modal",
      .credentials = {{"MODAL_TOKEN_ID"}, {"MODAL_TOKEN_SECRET"}},
      .addresses = {"MODAL_SERVER_URL", "MODAL_ENVIRONMENT"},
      .open =
          [](const vendor_context& context) {
            return std::make_unique<modal_vendor>(context);
          },
      .uploads = true,
      .longest_script = 65'000, // All arguments together may take 64 KiB.
      .longest_life = modal_lifetime,
      .creations = {5, 20},
      .requests = {50, 100},
  };
}

} // namespace troupe::core::hosted
