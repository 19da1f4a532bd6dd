#pragma once

#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/io/strand.hpp"
#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// The session that `workspace_sync` wraps, as its strand sees it. Answers to
/// the caller's own calls go straight back, and never meet the strand. Only the
/// strand may use this class, but for `session` once the sandbox is serving.
class inner_sandbox {
public:
  inner_sandbox(std::shared_ptr<io::strand> strand,
                std::shared_ptr<sandbox_provider> provider,
                sandbox_provider::listener notify)
      : strand_(std::move(strand)), provider_(std::move(provider)),
        notify_(std::move(notify)) {}

  /// Starts a sandbox. Any earlier one must have been released.
  void provision(sandbox_spec spec);
  const std::optional<sandbox_ready>& ready() const { return ready_; }
  const std::optional<std::string>& lost() const { return lost_; }

  /// From now on the caller hears of the sandbox's loss.
  void begin_serving();
  bool is_serving() const { return is_serving_; }
  const std::shared_ptr<sandbox_session>& session() const { return session_; }

  /// These four make one call of the strand's own without holding its thread.
  void send(sandbox_call call);
  void cancel();
  bool is_answered() const { return reply_ || lost_; }
  sandbox_reply take_reply();

  /// Makes a short call, and waits for it.
  sandbox_reply call(sandbox_call call);

  void release();
  bool is_released() const { return !session_; }
  /// The last release's report, with the warnings of all before it.
  const sandbox_released& report() const { return report_; }

  sandbox_tree workspace{
      [this](sandbox_call made) { return call(std::move(made)); }};
  sandbox_tree scratch{
      [this](sandbox_call made) { return call(std::move(made)); }, true};

private:
  void take(sandbox_update update);

  std::shared_ptr<io::strand> strand_;
  std::shared_ptr<sandbox_provider> provider_;
  sandbox_provider::listener notify_;
  std::string name_;
  std::shared_ptr<sandbox_session> session_;
  std::optional<sandbox_ready> ready_;
  std::optional<std::string> lost_;
  std::optional<sandbox_reply> reply_;
  sandbox_released report_;
  bool is_serving_ = false;
  bool is_releasing_ = false;
};

} // namespace troupe::core
