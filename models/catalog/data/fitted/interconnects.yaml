interconnects: {}
