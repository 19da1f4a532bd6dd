#pragma once

#include "messages/interfaces/model.hpp"

namespace troupe::core {

/// A model that plays back `choice.script`, which maps an agent's id, or
/// `default`, to a list of turns. The model keeps no state and finds its place
/// from the conversation, so any number of branches can share it.
std::shared_ptr<model> scripted_model(model_choice choice);

} // namespace troupe::core
