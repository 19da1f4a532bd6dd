#pragma once

// Each public call, as the calls to a sandbox actor that it takes. No function
// here blocks.

#include "runtime/api/owned_sandbox.hpp"

namespace troupe {

/// One public call on its way.
struct operation {
  void succeed(calls::any_answer given = {}) const { finish(std::move(given)); }
  void fail(core::error why) const { finish(core::fail(std::move(why))); }

  /// Makes a callback that finishes a call which has no answer to give.
  auto finisher() const {
    return [finish = finish](const auto& done) {
      finish(done.map([](const auto&...) { return calls::any_answer{}; }));
    };
  }

  /// Weak, so that an open call does not keep the sandbox from ending.
  std::weak_ptr<core::private_access::sandbox_parts> owner;
  instance_ptr instance;
  core::chain_ptr chain;
  std::function<void(core::result<calls::any_answer>)> finish;
};

// In sandbox_commands.cpp.
void perform(const operation& on, calls::exec call);
void perform(const operation& on, calls::spawn call);
void perform(const operation& on, calls::write call);
void perform(const operation& on, calls::read call);
void perform(const operation& on, calls::signal call);
void perform(const operation& on, calls::resize call);

// In sandbox_files.cpp.
void perform(const operation& on, calls::read_file call);
void perform(const operation& on, calls::write_file call);
void perform(const operation& on, calls::stat call);
void perform(const operation& on, calls::list call);
void perform(const operation& on, calls::make_folder call);
void perform(const operation& on, calls::remove call);
void perform(const operation& on, calls::copy_in call);
void perform(const operation& on, calls::copy_out call);

// In sandbox_lifetime.cpp.
void perform(const operation& on, calls::start call);
void perform(const operation& on, calls::stop call);
void perform(const operation& on, calls::fork call);

/// Runs blocking work on the pool, and passes on what it returns or throws. The
/// runtime does not end before the work has.
void on_the_pool(const operation& on, std::function<core::result<void>()> work,
                 std::function<void(core::result<void>)> then);

/// Makes a call from a thread that may block.
core::sandbox_reply call_and_wait(core::call_chain& chain,
                                  core::sandbox_call call);

} // namespace troupe
