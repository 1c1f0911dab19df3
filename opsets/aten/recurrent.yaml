ops:
  - op: [aten::rnn_tanh_cell, aten::rnn_relu_cell, aten::gru_cell, aten::lstm_cell]
    function: recurrent_cell
  - op: [aten::rnn_tanh.input, aten::rnn_relu.input, aten::gru.input, aten::lstm.input]
    function: recurrent_layers
  - op: [aten::rnn_tanh.data, aten::rnn_relu.data, aten::gru.data, aten::lstm.data]
    function: packed_recurrent_layers
  - {op: aten::mkldnn_rnn_layer, function: mkldnn_lstm_layer}
  - {op: aten::_pack_padded_sequence, function: pack_padded_sequence}
  - {op: aten::_pad_packed_sequence, function: pad_packed_sequence}
