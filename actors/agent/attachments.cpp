#include "actors/agent/attachments.hpp"

#include <fmt/format.h>

#include "actors/agent/tool_set.hpp"
#include "actors/base/host_paths.hpp"
#include "messages/text/base64.hpp"
#include "messages/text/text.hpp"
#include "messages/values/stored_images.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t largest_step_image = 20 * 1024 * 1024;
constexpr std::size_t longest_instructions = 32 * 1024;

/// Gives nothing if the host has no such file. This function blocks.
result<std::optional<chat_part>>
read_host_image(const text_template& written, const std::string& name,
                const std::filesystem::path& launch) {
  const auto path = host_path(written, name, launch);
  if (!path)
    return fail(path.error());
  std::error_code ignored;
  if (!exists(*path, ignored))
    return std::nullopt;
  if (!is_regular_file(*path, ignored))
    return fail("it is not a file");
  const auto bytes = read_bytes(*path, largest_step_image);
  if (!bytes)
    return fail(bytes.error());
  const auto format = image_format_of(*bytes);
  if (format == image_format::none)
    return fail("it is not a PNG, JPEG, GIF or WebP image");
  return chat_part{share(to_base64(*bytes)), format};
}

/// Fetches one image after another. Each pending read keeps the fetcher alive.
class image_fetcher : public std::enable_shared_from_this<image_fetcher> {
public:
  image_fetcher(step_actor& step,
                std::function<void(std::vector<chat_part>)> then)
      : step_(step), then_(std::move(then)) {}

  void fetch_next() {
    const auto& all = step_.kind<steps::ask>().images;
    if (images_.size() == all.size())
      return then_(std::move(images_));
    const auto& written = all[images_.size()];
    name_ = written.render(step_.context(), step_.warnings());
    if (name_.starts_with(std::string{workspace_prefix} + '/') &&
        !workspace_of(step_).empty())
      return look_in_workspace();
    step_.offload([self = shared_from_this(), written, name = name_,
                   launch = step_.plan().options.launch_directory](
                      const std::stop_token&) -> std::function<void()> {
      return [self, read = read_host_image(written, name, launch)] {
        if (!read)
          return self->give_up(read.error());
        *read ? self->take(**read) : self->look_in_workspace();
      };
    });
  }

private:
  void look_in_workspace() {
    const auto* viewer = find_tool(*step_.plan().catalogue, "view_image");
    if (viewer == nullptr || workspace_of(step_).empty())
      return give_up({.message = "there is no such file"});
    const value arguments{{"path", name_}};
    auto call = viewer->plan(arguments, step_.new_tool_session());
    if (!call)
      return give_up(call.error());
    step_.call_sandbox_then(
        std::move(*call), {},
        [self = shared_from_this(), viewer, arguments](sandbox_reply reply) {
          if (!reply)
            return self->give_up(reply.error());
          auto session = self->step_.new_tool_session();
          auto shown = viewer->present(arguments, std::move(*reply), session);
          if (shown.images.empty())
            return self->give_up({.message = std::move(shown.text)});
          self->take(as_parts(std::move(shown.images)).front());
        });
  }

  void take(chat_part image) {
    images_.push_back(std::move(image));
    fetch_next();
  }

  void give_up(const error& why) {
    step_.fail_step({why.kind, fmt::format("cannot show the image '{}': {}",
                                           excerpt(name_), why.message)});
  }

  step_actor& step_;
  std::function<void(std::vector<chat_part>)> then_;
  std::vector<chat_part> images_;
  std::string name_; ///< That of the image being fetched.
};

} // namespace

void fetch_step_images(step_actor& step,
                       std::function<void(std::vector<chat_part>)> then) {
  const auto wanted = step.kind<steps::ask>().images.size();
  if (wanted == 0)
    return then({});
  if (const auto before = step.checkpoints().lookup(images_checkpoint))
    if (auto images = stored_images(*before, *step.plan().options.resumed);
        images.size() == wanted)
      return then(std::move(images));
  std::make_shared<image_fetcher>(step, std::move(then))->fetch_next();
}

void fetch_instructions(step_actor& step,
                        std::function<void(std::string)> then) {
  const auto* access = step.access();
  const auto name =
      access == nullptr || access->tools.empty()
          ? std::nullopt
          : step.settings_of_sandbox().named.get<std::string>("instructions");
  if (!name)
    return then({});
  step.call_sandbox_then(
      read_file{.path = *name,
                .max_lines = longest_instructions,
                .max_bytes = longest_instructions},
      {}, [&step, name = *name, then = std::move(then)](sandbox_reply reply) {
        if (!reply && reply.error().kind != fault::refused)
          return step.fail_step(reply.error());
        if (!reply) {
          step.warnings()(fmt::format(
              "sandbox.instructions is left out of the system prompt: {}",
              reply.error().message));
          return then({});
        }
        const auto& file = std::get<file_text>(*reply);
        if (file.more)
          step.warnings()(
              fmt::format("the model is given only the first {} KiB of {}",
                          longest_instructions / 1024, name));
        const auto text = valid_utf8(trim(without_cut_end(file.text)));
        then(text.empty() ? text
                          : fmt::format("\n\nThe project's instructions, from "
                                        "{}:\n{}",
                                        name, text));
      });
}

} // namespace troupe::core
