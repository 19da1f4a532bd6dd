#include "actors/steps/results_writer.hpp"

#include <fmt/format.h>

#include "actors/base/host_paths.hpp"
#include "flows/output_readers.hpp"

namespace troupe::core {
namespace {

/// A record waits this long for others to share its write.
constexpr std::chrono::milliseconds time_to_gather{20};
constexpr std::size_t most_batch_bytes = 1024 * 1024;
constexpr std::size_t bytes_of_a_record = 256;

/// The checkpoint that says that the file is whole. The user or a later step
/// may have changed the file since, so a resume leaves it alone.
constexpr std::string_view results_written = "results-written";

std::string measures_checkpoint(std::size_t batch) {
  return fmt::format("measures-{}", batch);
}

/// A checkpoint of measures is one flat list, with this many numbers for each
/// item.
constexpr std::size_t numbers_in_a_measure = 8;

void add_measure(value& list, const item_record& record) {
  const auto& tokens = record.usage.tokens;
  for (const std::uint64_t number :
       {std::uint64_t{record.index},
        std::uint64_t{record.state == status::failed},
        static_cast<std::uint64_t>(record.took.count()), tokens.input,
        tokens.output, tokens.cached, record.usage.calls})
    list.push_back(number);
  list.push_back(tokens.cost ? value(*tokens.cost) : value{});
}

/// Returns the files that the loops up to `last` name outright.
std::vector<std::filesystem::path> item_files_up_to(const step& last,
                                                    const run_plan& plan) {
  std::vector<std::filesystem::path> files;
  for (const auto* next : plan.map.steps) {
    if (const auto* loop = std::get_if<steps::loop>(&next->kind);
        loop != nullptr && loop->from >= item_source::source::file &&
        loop->from != item_source::source::glob)
      files.push_back(plan.options.launch_directory / loop->named.written());
    if (next == &last)
      break;
  }
  return files;
}

} // namespace

results_writer::earlier_measures
results_writer::measures_in(const replay_state* resumed,
                            const std::string& path) {
  earlier_measures found;
  while (const auto list =
             resumed != nullptr
                 ? resumed->lookup(path, measures_checkpoint(found.batches + 1))
                 : nullptr) {
    ++found.batches;
    for (std::size_t at = 0; at + numbers_in_a_measure <= list->size();
         at += numbers_in_a_measure) {
      const auto number = [&](std::size_t nth) {
        return list->at(at + nth).get<std::uint64_t>();
      };
      measure read{number(1) != 0,
                   std::chrono::microseconds{number(2)},
                   {{number(3), number(4), number(5)}, number(6)}};
      if (const auto& cost = list->at(at + 7); cost.is_number())
        read.usage.tokens.cost = cost.get<double>();
      found.by_index.insert_or_assign(number(0), read);
    }
  }
  return found;
}

void results_writer::open(const text_template& written,
                          std::vector<std::filesystem::path> inputs,
                          std::function<void(bool)> then) {
  const auto& plan = step_.plan();
  const auto& options = plan.options;
  name_ = written.render(step_.context(), step_.warnings());
  for (const auto& more :
       {options.files_in_use, item_files_up_to(step_.definition(), plan)})
    inputs.insert(inputs.end(), more.begin(), more.end());
  if (const auto& output = step_.definition().policy.output_file)
    inputs.push_back(options.launch_directory / output->written());
  step_.offload([this, written, name = name_, inputs = std::move(inputs),
                 launch = options.launch_directory, codec = options.codec,
                 resumed = options.resumed, path = step_.path(),
                 flow = plan.flow, writer = &step_.definition(),
                 is_whole =
                     step_.checkpoints().lookup(results_written) != nullptr,
                 then = std::move(then)](
                    const std::stop_token&) -> std::function<void()> {
    auto file = std::make_shared<result<std::shared_ptr<const results_file>>>();
    if (!is_whole)
      *file =
          host_path(written, name, launch).and_then([&](const auto& resolved) {
            return results_file::create(resolved, inputs, codec);
          });
    return [this, file, then, is_read = is_output_read(*writer, *flow->body),
            earlier = std::make_shared<const earlier_measures>(
                measures_in(is_whole ? nullptr : resumed.get(), path))] {
      if (!*file)
        return fail_with(file->error());
      file_ = std::move(**file);
      earlier_ = earlier;
      batches_measured_ = earlier->batches;
      // What has ended is written even if the step fails or is stopped.
      step_.at_the_end([this] {
        if (!batch_.empty())
          write_batch();
        file_.reset();
      });
      then(is_read);
    };
  });
}

void results_writer::add(item_record record, bool is_new_failure) {
  if (!file_)
    return;
  const auto& known = earlier_->by_index;
  if (const auto before = known.find(record.index);
      before != known.end() && !is_new_failure &&
      before->second.failed == (record.state == status::failed)) {
    record.took = before->second.took;
    record.usage = before->second.usage;
  } else if (step_.plan().options.journaled) {
    newly_measured_.push_back(static_cast<std::uint32_t>(batch_.size()));
  }
  batch_bytes_ += bytes_of_a_record + record.error.size();
  if (record.output)
    batch_bytes_ += record.output->is_string() ? text_of(record.output).size()
                                               : 4 * bytes_of_a_record;
  batch_.push_back(std::move(record));
  write_soon();
}

bool results_writer::is_batch_full() const {
  return batch_bytes_ >= most_batch_bytes;
}

void results_writer::write_soon() {
  if (is_writing_ || batch_.empty())
    return;
  if (is_batch_full() || on_closed_)
    return write_batch();
  if (!std::exchange(has_timer_, true))
    step_.after(time_to_gather, [this] {
      has_timer_ = false;
      if (!is_writing_ && !batch_.empty())
        write_batch();
    });
}

/// Unlike `step_actor::offload`, the write goes on if the step ends, and the
/// step's answer waits for it.
void results_writer::write_batch() {
  if (!newly_measured_.empty()) {
    auto measures = value::array();
    measures.get_ref<value::array_t&>().reserve(newly_measured_.size() *
                                                numbers_in_a_measure);
    for (const auto at : std::exchange(newly_measured_, {}))
      add_measure(measures, batch_[at]);
    step_.checkpoints().record(measures_checkpoint(++batches_measured_),
                               share(std::move(measures)));
  }
  is_writing_ = true;
  batch_bytes_ = 0;
  step_.plan().executor->compute<result<void>>(
      [file = file_,
       batch = std::exchange(batch_, {})](const std::stop_token&) mutable {
        return std::exchange(file, nullptr)->append(std::exchange(batch, {}));
      },
      [this, post_back = step_.continuation_poster(),
       hold = step_.hold_answer()](const result<result<void>>& written) {
        post_back([this, written] {
          on_written(written ? *written : fail(written.error()));
        });
      });
}

void results_writer::on_written(const result<void>& written) {
  is_writing_ = false;
  if (!written)
    return fail_with(written.error());
  if (on_closed_)
    return close(std::exchange(on_closed_, nullptr));
  write_soon();
  on_progress_();
}

void results_writer::close(std::function<void()> then) {
  if (!is_writing_ && batch_.empty()) {
    if (std::exchange(file_, nullptr))
      step_.checkpoints().record(results_written, share(true));
    return then();
  }
  on_closed_ = std::move(then);
  write_soon();
}

/// The failure is fatal, since skipping it would lose every result in silence.
void results_writer::fail_with(const error& why) {
  batch_.clear();
  step_.fail_step(
      {fault::fatal,
       fmt::format("cannot write its results to {}: {}", name_, why.message)});
}

} // namespace troupe::core
