// A CAF service with message types of its own. The service runs each job as a
// flow on one shared sandbox, streams the job's progress to the client, and can
// cancel a job. It also reads the sandbox's files for the client.

#include <troupe/caf.hpp>

struct job {
  int id = 0;
  std::string command;
};

struct withdrawal {
  int id = 0;
};

struct file_wanted {
  int id = 0;
  std::string path;
};

struct progress {
  int id = 0;
  std::string text;
  bool is_last = false;
};

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(job)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(withdrawal)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(file_wanted)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(progress)

CAF_BEGIN_TYPE_ID_BLOCK(jobs, caf::first_custom_type_id)
CAF_ADD_TYPE_ID(jobs, (job))
CAF_ADD_TYPE_ID(jobs, (withdrawal))
CAF_ADD_TYPE_ID(jobs, (file_wanted))
CAF_ADD_TYPE_ID(jobs, (progress))
CAF_END_TYPE_ID_BLOCK(jobs)

namespace {

template <class Handle, class... Parts>
void post(const Handle& to, Parts... parts) {
#if CAF_MAJOR_VERSION < 1
  caf::anon_send(to, std::move(parts)...);
#else
  caf::anon_mail(std::move(parts)...).send(to);
#endif
}

template <class Message>
auto ask(caf::event_based_actor* self, const troupe::sandbox_actor& box,
         Message message) {
#if CAF_MAJOR_VERSION < 1
  return self->request(box, caf::infinite, std::move(message));
#else
  return self->mail(std::move(message)).request(box, caf::infinite);
#endif
}

struct config : caf::actor_system_config {
  config() {
    troupe::register_types(*this);
#if CAF_MAJOR_VERSION < 1
    add_message_types<caf::id_block::jobs>();
#else
    caf::init_global_meta_objects<caf::id_block::jobs>();
#endif
  }
};

/// Translates one run's events into the client's messages.
caf::behavior relay(caf::event_based_actor* self, int id,
                    const caf::actor& client) {
  return {
      [=](const troupe::event& next) {
        if (next.type == "step_started")
          post(client, progress{id, "started " + next.path});
      },
      [=](const troupe::run_result& result) {
        post(client, progress{id,
                              result ? result.output
                                     : std::string{to_string(result.status)},
                              true});
        self->quit();
      },
  };
}

/// Starts and cancels runs. No handler waits for a run or for the sandbox.
class service final : public caf::event_based_actor {
public:
  service(caf::actor_config& setup, troupe::runtime* runtime,
          troupe::workflow work, troupe::sandbox_actor box)
      : caf::event_based_actor(setup), runtime_(*runtime),
        work_(std::move(work)), box_(std::move(box)) {}

  caf::behavior make_behavior() override {
    return {
        [this](const job& next, const caf::actor& client) {
          runs_[next.id] = runtime_.start(
              work_, next.command, {},
              {.owner = this, .subscriber = spawn(relay, next.id, client)});
        },
        [this](const file_wanted& file, const caf::actor& client) {
          ask(this, box_, troupe::calls::read_file{file.path, 4096})
              .then([=](const troupe::reply<std::string>& text) {
                post(client,
                     progress{file.id, text ? *text : text.error().message,
                              true});
              });
        },
        [this](const withdrawal& unwanted) {
          if (const auto run = runs_.extract(unwanted.id))
            post(run.mapped(), troupe::cancel_atom_v);
        },
    };
  }

  void on_exit() override {
    runs_.clear();
    box_ = nullptr;
  }

private:
  troupe::runtime& runtime_;
  troupe::workflow work_;
  troupe::sandbox_actor box_;
  std::map<int, troupe::run_actor> runs_;
};

} // namespace

int main() {
  config settings;
  caf::actor_system system{settings};
  // The runtime is made after the system, so that it is destroyed first.
  troupe::runtime runtime{system};
  const troupe::sandbox shared{runtime, {.name = "local"}};
  const caf::actor jobs = system.spawn<service>(
      &runtime,
      troupe::workflow{troupe::flow{.steps = {troupe::run("sh -c {{input}}")},
                                    .run_on = shared}},
      troupe::make_actor(shared));

  caf::scoped_actor client{system};
  const auto submit = [&](const auto& next, bool withdraw) {
    post(jobs, next, caf::actor_cast<caf::actor>(client));
    bool ended = false;
    while (!ended)
      client->receive([&](const progress& news) {
        fmt::print("job {}: {}\n", news.id, news.text);
        ended = news.is_last;
        if (withdraw && !ended)
          post(jobs, withdrawal{news.id});
      });
  };
  submit(job{1, "echo shared | tee note"}, false);
  submit(job{2, "sleep 600"}, true);
  submit(job{3, "echo still $(cat note)"}, false);
  submit(file_wanted{4, "note"}, false);
  caf::anon_send_exit(jobs, caf::exit_reason::user_shutdown);
}
