ops:
  - {op: aten::constant_pad_nd, function: constant_pad, complex: parts}
  - op: [aten::reflection_pad1d, aten::reflection_pad2d, aten::reflection_pad3d]
    function: reflection_pad
    complex: parts
  - op: [aten::replication_pad1d, aten::replication_pad2d, aten::replication_pad3d]
    function: replication_pad
    complex: parts
  - {op: aten::_pad_circular, function: circular_pad, complex: parts}

  # _pad_enum gives the modes by number.
  - op: [aten::pad, aten::_pad_enum]
    when: {mode: {in: [reflect, 0]}}
    function: reflection_pad
    complex: parts
  - op: [aten::pad, aten::_pad_enum]
    when: {mode: {in: [replicate, 1]}}
    function: replication_pad
    complex: parts
  - op: [aten::pad, aten::_pad_enum]
    when: {mode: {in: [circular, 2]}}
    function: circular_pad
    complex: parts
  - op: [aten::pad, aten::_pad_enum]
    when: {mode: {in: [constant, 3]}, value: null}
    formula: "constant_pad_nd(self, pad)"
    complex: true
  - op: [aten::pad, aten::_pad_enum]
    when: {mode: {in: [constant, 3]}, value: {not: null}}
    formula: "constant_pad_nd(self, pad, value)"
    complex: true

  - {op: aten::pad_sequence, function: pad_sequence, complex: true}
