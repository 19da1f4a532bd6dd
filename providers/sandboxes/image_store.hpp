#pragma once

// The images of a container engine. Everything here blocks.

#include "providers/sandboxes/container_engine.hpp"
#include "providers/sandboxes/watchdog_process.hpp"

namespace troupe::core {

/// An image that was committed from a sandbox. It has a lease and a watchdog as
/// a sandbox has, and so is removed even if this process is killed.
class committed_image {
public:
  committed_image(std::string name, lease terms, watchdog_process watchdog)
      : name_(std::move(name)), terms_(std::move(terms)),
        watchdog_(std::move(watchdog)) {}

  const std::string& name() const { return name_; }
  const lease& terms() const { return terms_; }

  /// Call one of these two, once. `remove` first lets the image's containers
  /// end.
  result<void> remove() { return end("remove\n"); }
  result<void> keep() { return end("keep\n"); }

private:
  result<void> end(std::string_view verdict);

  std::string name_;
  lease terms_;
  watchdog_process watchdog_;
};

class image_store {
public:
  /// `host` must outlive the store.
  image_store(container_engine engine, const environment& host)
      : engine_(std::move(engine)), host_(host) {}

  /// Returns empty text if the engine lacks the image.
  std::string id_of(const std::string& image) const;

  /// Commits a running sandbox, but for its workspace. With `must_be_whole`,
  /// fails if the image declares a volume, which a commit leaves out.
  result<std::shared_ptr<committed_image>> commit(const sandbox_spec& running,
                                                  bool must_be_whole) const;

  /// A command that removes a kept image, and succeeds if it is gone already.
  std::vector<std::string> removal_of(const std::string& image) const;

  /// Whether a running sandbox's image has a folder /workspace. The answer is
  /// kept in the state folder, since the engine walks the image to find it.
  bool covers_a_folder(const sandbox_spec& running,
                       const std::string& image) const;

private:
  container_engine engine_;
  const environment& host_;
};

} // namespace troupe::core
