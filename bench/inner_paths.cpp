// Measures the code that every call, branch or event passes through, with no
// I/O.

#include <benchmark/benchmark.h>

#include "actors/sandbox/call_queue.hpp"
#include "flows/text_template.hpp"
#include "providers/guest/framing.hpp"
#include "providers/journal/event_log.hpp"
#include "providers/journal/journal_lines.hpp"

namespace {

using namespace troupe::core;

std::string lines_of(const benchmark::State& state) {
  std::string text(static_cast<std::size_t>(state.range(0)), 'x');
  for (std::size_t at = 63; at < text.size(); at += 64)
    text[at] = '\n';
  return text;
}

void frame_a_write_and_read_it_back(benchmark::State& state) {
  const auto content = lines_of(state);
  wire::frame_reader<wire::request> reader;
  std::string stream;
  while (state.KeepRunning()) {
    stream.clear();
    wire::append_frame(
        stream, wire::request{wire::call{1, write_file{"a.txt", content}}});
    reader.feed(stream,
                [](auto request) { benchmark::DoNotOptimize(request); });
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(frame_a_write_and_read_it_back)->Range(1024, 1024 * 1024L);

void pass_a_call_through_a_queue_of(benchmark::State& state) {
  call_queue queue{64};
  request_id last = 0;
  while (last < static_cast<request_id>(state.range(0)))
    queue.add(++last, run_command{});
  while (state.KeepRunning()) {
    queue.add(++last, run_command{});
    queue.remove(queue.next().value().first);
  }
}
BENCHMARK(pass_a_call_through_a_queue_of)->Range(64, 64 * 1024L);

void make_a_journal_line(benchmark::State& state) {
  const event happened{"1:loop/[17]/1:reader",
                       events::tool_finished{"call-1", share(lines_of(state))}};
  const line_codec codec{
      {.values = {{"OPENAI_API_KEY", "a-key-of-some-length-123"}}}};
  std::uint32_t checksum = 0;
  std::string text;
  while (state.KeepRunning()) {
    stored_line line{codec, std::move(text)};
    add_in_brief(line, happened);
    add_any_checkpoint(line, happened);
    text = sealed(std::move(line).finish(), checksum);
    benchmark::DoNotOptimize(text);
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(make_a_journal_line)->Range(16, 32 * 1024L);

void fork_a_context_and_fill_a_template(benchmark::State& state) {
  const step_context base{
      .variables = variables{}.with({{"input", share(lines_of(state))}})};
  const text_template action{"Review {{item}}, number {{loop_index}}."};
  const warner silent = [](const std::string&) {};
  while (state.KeepRunning()) {
    auto branch = base;
    branch.variables = branch.variables.with(
        {{"item", share("a.cpp")}, {"loop_index", share(17)}});
    benchmark::DoNotOptimize(action.render(branch, silent));
  }
}
BENCHMARK(fork_a_context_and_fill_a_template)->Arg(16)->Arg(50'000);

} // namespace
