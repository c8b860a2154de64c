engines:
  tensorrt: {launch_time: 5us, sequence_time: 5us}
