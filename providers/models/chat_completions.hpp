#pragma once

#include "messages/values/model.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/http.hpp"

namespace troupe {

/// A model behind OpenAI's chat completions API, or a server that imitates it.
/// Fails, naming the variable, if the address or the key is missing or unfit.
result<std::shared_ptr<model>> chat_completions(io::http_client& http,
                                                model_choice choice,
                                                const environment& host);

} // namespace troupe
